"""Remembers a workspace as the agent got it, and finds what has changed since."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jurat_runner.workspace.files import Entry, content_of, copy, list_files

# Two writes within one tick of the file system's clock leave the same times.
_TICK_NANOSECONDS = 50_000_000
_CHUNK = 1 << 16


class Change(NamedTuple):
    path: str
    before: Path | None
    """A copy that the agent could not reach. None for a new file."""
    after: Path | None


class Changes(NamedTuple):
    files: list[Change]
    skipped: list[str]
    """The folders that were not compared."""


class Baseline:
    """The content stays in `snapshot`. Only the files that `setup` made or changed are copied, to `store`."""

    def __init__(self, folder: Path, snapshot: Path | None, store: Path, after_setup: bool) -> None:
        self._folder, self._snapshot = folder, snapshot
        self._listing = list_files(folder)
        self._taken_at = time.time_ns()
        self._copies: dict[str, Path] = {}
        if after_setup:
            in_snapshot = list_files(snapshot, self._listing).files if snapshot else {}
            for name, entry in self._listing.files.items():
                if not (snapshot and name in in_snapshot and _is_same(snapshot / name, folder / name)):
                    self._keep(name, entry, store / f"original-{len(self._copies)}")

    @property
    def paths(self) -> set[str]:
        return set(self._listing.files)

    def original(self, name: str) -> Path | None:
        if name in self._copies:
            return self._copies[name]
        return self._snapshot / name if self._snapshot and name in self._listing.files else None

    def changes(self) -> Changes:
        now = list_files(self._folder, self._listing)
        changes = []
        for name in sorted(now.files.keys() | self._listing.files.keys()):
            entry = now.files.get(name)
            if entry and entry == self._listing.files.get(name) and entry.changed < self._taken_at - _TICK_NANOSECONDS:
                continue
            before, after = self.original(name), self._folder / name if entry else None
            if not (before and after and _is_same(before, after)):
                changes.append(Change(name, before, after))
        return Changes(changes, sorted(now.skipped))

    def _keep(self, name: str, entry: Entry, target: Path) -> None:
        if stat.S_ISREG(entry.mode) or stat.S_ISLNK(entry.mode):
            copy(self._folder / name, target)
        else:
            os.mkfifo(target)  # Stands for any special file.
        self._copies[name] = target


def kind_of(path: Path) -> str:
    mode = path.lstat().st_mode
    if stat.S_ISREG(mode):
        return "executable file" if mode & stat.S_IXUSR else "file"
    return "link" if stat.S_ISLNK(mode) else "special file"


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):  # What cannot be read counts as changed.
        if (kind := kind_of(one)) != kind_of(other):
            return False
        if kind in ("link", "special file"):
            return content_of(one, 0) == content_of(other, 0)
        return one.lstat().st_size == other.lstat().st_size and _has_same_bytes(one, other)
    return False


def _has_same_bytes(one: Path, other: Path) -> bool:
    """`filecmp` will not do: it reuses its answer for a file whose size and mtime are as before."""
    with one.open("rb") as first, other.open("rb") as second:
        while chunk := first.read(_CHUNK):
            if chunk != second.read(_CHUNK):
                return False
    return True
