"""Starts the worker, given module:function, the project's folder and, in order to fork, a socket's path."""

import importlib
import sys
import types

# As a package under a name of its own, so that none of these files can shadow one of the user's.
package = sys.modules["_jurat_worker"] = types.ModuleType("_jurat_worker")
package.__path__ = [sys.path.pop(0)]
importlib.import_module("_jurat_worker.serving").main(*sys.argv[1:])
