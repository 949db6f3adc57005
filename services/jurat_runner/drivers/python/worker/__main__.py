"""Starts the worker. Arguments: `agent` or `check`, module:function, the project folder, and perhaps a socket path."""

import importlib
import sys
import types

# Move this folder from sys.path into a private package, so that its files cannot shadow the user's modules.
package = sys.modules["_jurat_worker"] = types.ModuleType("_jurat_worker")
package.__path__ = [sys.path.pop(0)]
importlib.import_module("_jurat_worker.serving").main(*sys.argv[1:])
