"""Lists and replaces files in a folder that an agent may have changed at will. No link is ever followed."""

# pathlib is too slow for a walk over every file.
# ruff: noqa: PTH101, PTH115

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

MAX_FILES = 500_000
_MAX_TEXT = 1_000_000
_NOT_COMPARED = {
    *(".git", ".venv", "node_modules", "__pycache__"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox"),
}
_MARKS_OF_INSTALLED = {"pyvenv.cfg", "CACHEDIR.TAG"}


class Entry(NamedTuple):
    mode: int
    size: int
    inode: int
    modified: int
    changed: int
    """The ctime, which a program cannot set back."""


class Listing(NamedTuple):
    files: dict[str, Entry]
    """Everything but folders, by path."""
    folders: set[str]
    skipped: set[str]
    """The folders of dependencies and caches."""


class TooManyFiles(OSError):
    def __init__(self) -> None:
        super().__init__(f"it holds more than {MAX_FILES:,} files")


def list_files(top: Path, earlier: Listing | None = None) -> Listing:
    """List a folder. What was `earlier` listed or skipped is treated the same, whatever mark it has gained or lost."""
    listing = Listing({}, set(), set())
    pending = [""]
    for folder in pending:
        prefix = f"{folder}/" if folder else ""
        entries = _entries(f"{top}/{folder}")
        is_new = bool(folder) and not (earlier and folder in earlier.folders)
        if is_new and any(entry.name in _MARKS_OF_INSTALLED for entry in entries):
            listing.skipped.add(folder)
            continue
        listing.folders.add(folder)
        for entry in entries:
            name = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                of = entry.stat(follow_symlinks=False)
                listing.files[name] = Entry(of.st_mode, of.st_size, of.st_ino, of.st_mtime_ns, of.st_ctime_ns)
            elif entry.name in _NOT_COMPARED or (earlier and name in earlier.skipped):
                listing.skipped.add(name)
            else:
                pending.append(name)
        if len(listing.files) + len(pending) > MAX_FILES:
            raise TooManyFiles
    return listing


def _entries(folder: str) -> list[os.DirEntry[str]]:
    if not os.access(folder, os.R_OK | os.X_OK):
        _allow(folder)
    with os.scandir(folder) as entries:
        return list(entries)


def content_of(path: Path, limit: int) -> bytes:
    """Read up to `limit` bytes of a file, or a link's target. A pipe or a device is not opened."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    if not stat.S_ISREG(mode):
        return b""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(limit)


def text_of(path: Path | None) -> str:
    return content_of(path, _MAX_TEXT).decode(errors="replace") if path else ""


def copy(source: Path, target: Path) -> None:
    """Copy with a new modification time, so that a build does not keep what it made of an earlier file."""
    if is_folder(source):
        shutil.copytree(source, target, symlinks=True, copy_function=shutil.copy)
    else:
        shutil.copy(source, target, follow_symlinks=False)


def is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def make_folder(folder: Path, bin_: Path) -> bool:
    """Make it a real folder that can be written to. Return whether something else, or nothing, was there."""
    if is_folder(folder):
        _allow(folder)
        return False
    discard(folder, bin_)
    folder.mkdir()
    return True


def replace(top: Path, name: str, source: Path | None, bin_: Path) -> set[Path]:
    """Put `source` at the path `name`, or nothing if it is None. Return the topmost paths that changed."""
    target = top / name
    parents = [top / parent for parent in reversed(Path(name).parents)]
    if source is None and not all(map(is_folder, parents)):
        return set()
    new_parents = [parent for parent in parents if make_folder(parent, bin_)]
    discard(target, bin_)
    if source:
        copy(source, target)
    if new_parents:
        return {new_parents[0]}
    # Python would run the bytecode of the agent's file in place of this one.
    bytecode = target.with_name("__pycache__")
    if name.endswith(".py"):
        discard(bytecode, bin_)
        return {target, bytecode}
    return {target}


def discard(path: Path, bin_: Path) -> None:
    """Move it away whole, which no link or permission inside it can prevent or divert."""
    if is_folder(path):
        _allow(path)
    with suppress(FileNotFoundError):
        path.rename(bin_ / uuid4().hex)


def topmost(paths: Collection[str]) -> list[str]:
    return sorted({path for path in paths if not any(str(parent) in paths for parent in Path(path).parents)})


def _allow(folder: Path | str) -> None:
    os.chmod(folder, stat.S_IMODE(os.lstat(folder).st_mode) | stat.S_IRWXU)
