"""Telling cheaply whether a file has changed, and hashing it only then."""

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
"""By path from the project's folder."""


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def path_from(root: str, name: str) -> str:
    return name if name.startswith("/") else f"{root}/{name}"


def stamps_of(root: str, names: Iterable[str]) -> Stamps:
    """Of those that are regular files."""
    stamps = {}
    for name in names:
        try:
            status = os.stat(path_from(root, name))
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            stamps[name] = stamp_of(status)
    return stamps


def file_digest(path: str) -> str:
    return digest_at(path, stamp_of(os.stat(path)))


@lru_cache(2 * MAX_SOURCES)
def digest_at(path: str, _stamp: Stamp) -> str:
    """The file's SHA-256, which is kept for as long as it has this stamp."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
