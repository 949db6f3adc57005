"""Detects changes to a file from its metadata (a "stamp"), and hashes the file only after a change."""

import hashlib
import os
import stat
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from jurat_domain.limits import MAX_SOURCES

# pathlib is too slow for code that every run calls.
# ruff: noqa: PTH116

Stamp = tuple[int, int, int, int]  # Size, inode, mtime and ctime.
Stamps = dict[str, Stamp]
"""Stamps by path from the project's folder."""


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def path_from(root: str, name: str) -> str:
    return name if name.startswith("/") else f"{root}/{name}"


def stamps_of(root: str, names: Iterable[str]) -> Stamps:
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
