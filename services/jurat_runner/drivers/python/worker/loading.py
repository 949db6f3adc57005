"""Imports the user's function."""

from __future__ import annotations

import fcntl
import inspect
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from operator import attrgetter
from pathlib import Path
from typing import Any

from .reads import noting_reads


def load(name: str, root: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return the user's function, and the fields of `channel.Module`."""
    if root:
        sys.path[:0] = [root, str(Path(root, "src"))]
        _load_from_source(root)
    module, _, attribute = name.partition(":")
    before = _open_descriptors()
    with noting_reads() as files:
        function = attrgetter(attribute)(import_module(module))
    # Forking is unsafe if the import started threads (lost in a child) or left files or sockets open (shared).
    forkable = threading.active_count() == 1 and _open_descriptors() <= before
    return function, {"parameters": list(inspect.signature(function).parameters), "forkable": forkable, "files": files}


def _load_from_source(root: str) -> None:
    """Ignore the project's .pyc files. Python misses an edit that keeps the size and mtime second."""
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> Any:
        path = Path(loader.path)
        if not path.is_relative_to(root) or {"site-packages", "dist-packages"} & {*path.parts}:
            return cached(loader, fullname)
        return compile(path.read_bytes(), loader.path, "exec", dont_inherit=True, optimize=0)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def _open_descriptors() -> set[int]:
    """List open descriptors, except append-only ones such as logs, which forks can share."""
    found = set()
    for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
        with suppress(OSError):
            if not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND:
                found.add(descriptor)
    return found
