"""Says how much free space the embedded stack needs."""

import shutil
from pathlib import Path

from jurat_domain.refusals import Unavailable

MB = 1_000_000
PAUSE_BELOW = 20 * MB
NEEDED = 40 * MB
"""The space to start with, or to go on with after a pause."""
NEEDED_WHEN_NEW = 80 * MB
"""The space to start with if Postgres has yet to be set up."""


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def is_low(folder: Path) -> bool:
    return folder.is_dir() and free_bytes(folder) < PAUSE_BELOW


def require_space(folder: Path, needed: int) -> None:
    if free_bytes(folder) < needed:
        raise lack_of_space(folder, needed)


def lack_of_space(folder: Path, needed: int = NEEDED_WHEN_NEW) -> Unavailable:
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    return Unavailable(
        f"the disk of {folder} has {free_bytes(existing) // MB} MB free, and Jurat needs {needed // MB} MB: "
        "free some space, or set JURAT_HOME to a folder on another disk"
    )
