"""Notes the files, folders and modules that a check uses, so that the runner can confirm that they are pinned."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import Any

# The hook runs for every module that is imported, and pathlib would slow it down.
# ruff: noqa: PTH100, PTH120

_INSTALLED = tuple({f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)} | {os.path.dirname(__file__)})
_read: set[str] = set()
_written: set[str] = set()


def note_used_files() -> None:
    sys.addaudithook(_note)


def used_files() -> dict[str, list[str]]:
    paths = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    modules = [os.path.abspath(path) for path in paths if isinstance(path, str) and _is_own(path)]
    return {"modules": modules, "paths": sorted(_read - _written)}


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.listdir", "os.scandir") or "importlib" in sys._getframe(1).f_code.co_filename:
        return
    with suppress(TypeError, OSError):  # A descriptor in place of a path.
        if _is_own(path := os.path.abspath(os.fsdecode(arguments[0] or "."))):
            is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (_written if is_write else _read).add(path)


def _is_own(path: str) -> bool:
    return not path.startswith(_INSTALLED) and "/site-packages/" not in path and "/dist-packages/" not in path
