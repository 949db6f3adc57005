"""Notes which files an import reads, so that the runner can import again when a file changes."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# The hook runs for every module that is imported, and pathlib would slow it down.
# ruff: noqa: PTH100, PTH116, PTH120

_READS = {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
_SYSTEM = (os.path.dirname(os.__file__) + "/", "/proc/", "/sys/", "/dev/")
_NOT_OWN = ("/site-packages", "/dist-packages", "/__pycache__")


def ctime_or_0(path: str) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except (OSError, ValueError):
        return 0


@contextmanager
def noting_reads() -> Iterator[dict[str, int]]:
    """Collect the ctime of each path that the block reads but does not write."""
    read: dict[str, int] = {}
    written: set[str] = set()
    events = set(_READS)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in events:
            return
        with suppress(TypeError, OSError):  # A descriptor in place of a path.
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                written.add(path)
            # Skip sys.path folders: Python lists them, and a new log file would change their ctime.
            elif path not in sys.path and not path.startswith(_SYSTEM) and not any(part in path for part in _NOT_OWN):
                read.setdefault(path, ctime_or_0(path))

    sys.addaudithook(note)
    try:
        yield read
    finally:
        events.clear()  # Disable the hook, which cannot be removed.
        for path in written:
            read.pop(path, None)
