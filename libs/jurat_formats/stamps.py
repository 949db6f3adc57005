"""Tells cheaply whether a file has changed, and hashes it only then."""

import hashlib
import os
import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from jurat_domain.limits import MAX_SOURCES

# Every run looks at every source, and pathlib would take most of that time.
# ruff: noqa: PTH116

Stamp = tuple[int, int, int, int]
"""A file's size, its inode, and the times at which its content and its status last changed."""
Stamps = dict[str, Stamp]
"""Stamps by path from the project's folder."""


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def path_from(root: str, name: str) -> str:
    return name if name.startswith("/") else f"{root}/{name}"


def stamps_of(root: str, names: Iterable[str]) -> Stamps:
    """Stamp those of the names that are regular files."""
    stamps = {}
    for name in names:
        try:
            status = os.stat(path_from(root, name))
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            stamps[name] = stamp_of(status)
    return stamps


@lru_cache(2 * MAX_SOURCES)
def digest_at(path: str, _stamp: Stamp) -> str:
    """Compute a file's SHA-256, cached for as long as the file has this stamp."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
