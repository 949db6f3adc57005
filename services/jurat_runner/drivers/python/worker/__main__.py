"""Takes module:function, the project's folder and, to fork for each connection, the path of a socket."""

import importlib
import sys
import types

# As a package under a name of its own, so that none of these files can shadow one of the user's.
package = sys.modules["_jurat_worker"] = types.ModuleType("_jurat_worker")
package.__path__ = [sys.path.pop(0)]
importlib.import_module("_jurat_worker.serving").main(*sys.argv[1:])
