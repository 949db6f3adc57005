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

Function = Callable[[dict[str, Any]], Any]
_OPTIONAL = ("messages", "context")


def load(name: str, root: str) -> tuple[Function, dict[str, Any]]:
    """Return a function that takes a turn, and what the runner needs to know of the module."""
    if root:
        sys.path[:0] = [root, str(Path(root, "src"))]
        _load_from_source(root)
    module, _, attribute = name.partition(":")
    before = _unshareable()
    with noting_reads() as files:
        function = attrgetter(attribute)(import_module(module))
    signature = inspect.signature(function)
    wanted = [parameter for parameter in _OPTIONAL if parameter in signature.parameters]
    first = next(iter(signature.parameters), None)

    def arguments(turn: dict[str, Any]) -> inspect.BoundArguments:
        return signature.bind(*([] if first in wanted else [turn["prompt"]]), **{key: turn[key] for key in wanted})

    def call(turn: dict[str, Any]) -> Any:
        bound = arguments(turn)
        return function(*bound.args, **bound.kwargs)

    try:
        arguments(dict.fromkeys(("prompt", *_OPTIONAL)))
    except TypeError:
        raise TypeError(f"{attribute}{signature} must take the prompt, and may take messages and context") from None
    # A child has none of its parent's threads, and shares its connections and its places in files.
    forkable = threading.active_count() == 1 and _unshareable() <= before
    return call, {"parameters": wanted, "forkable": forkable, "files": files}


def _load_from_source(root: str) -> None:
    """Bypass the project's bytecode, which hides an edit that keeps a file's size and mtime second."""
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> Any:
        path = Path(loader.path)
        if not path.is_relative_to(root) or {"site-packages", "dist-packages"} & {*path.parts}:
            return cached(loader, fullname)
        return compile(path.read_bytes(), loader.path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def _unshareable() -> set[int]:
    """List the open descriptors, except those of logs."""
    found = set()
    for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
        with suppress(OSError):
            if not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND:
                found.add(descriptor)
    return found
