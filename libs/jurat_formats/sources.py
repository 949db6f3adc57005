"""Fingerprints of an agent's local files."""

# Every run looks at every source, and pathlib would take most of that time.
# ruff: noqa: PTH112, PTH113, PTH116, PTH118, PTH123, PTH207

import glob
import hashlib
import os
from functools import lru_cache
from itertools import islice
from pathlib import Path

from jurat_domain.agents import Agent
from jurat_domain.limits import MAX_SOURCES
from jurat_domain.refusals import Refusal
from jurat_domain.versions import Sources


def local_path(root: str, name: str) -> Path | None:
    """What an argument names, if it is a file or is written as the path of a folder."""
    path = Path(root, name)
    # Unlike pathlib's, these say no to a name that is too long to be a path.
    found = os.path.isfile(path) or (name.startswith(("./", "../")) and os.path.isdir(path))
    return path if found else None


def find_sources(agent: Agent, root: str) -> Sources | None:
    """None for an agent that needs nothing from this machine."""
    named = [name for name in agent.named_files() if local_path(root, name)]
    if agent.sources is None:
        names = [name for name in named if Path(root, name).is_file() and not _is_installed_program(name)]
    else:
        names = [name for position, pattern in enumerate(agent.sources) for name in _matches(root, pattern, position)]
    if len(names) > MAX_SOURCES:
        raise Refusal.at(["sources"], f"match more than the limit of {MAX_SOURCES:,} files")
    if not names and all(Path(name).is_absolute() for name in named):
        return None
    try:
        files = {os.path.normpath(name): file_digest(os.path.join(root, name)) for name in sorted(names)}
    except OSError as error:
        raise Refusal.at(["sources"], f"{error.filename} cannot be read: {error.strerror}") from None
    return Sources(root=root, files=files)


def changed_source(agent: Agent, pinned: Sources) -> str | None:
    """A file that is not as it was pinned. A named file that has appeared since is not one."""
    try:
        found = find_sources(agent, pinned.root)
    except Refusal as refusal:
        return str(refusal)
    files = found.files if found else {}
    names = pinned.files.keys() if agent.sources is None else pinned.files.keys() | files.keys()
    return min((name for name in names if files.get(name) != pinned.files.get(name)), default=None)


def _matches(root: str, pattern: str, position: int) -> list[str]:
    deep = f"{glob.escape(pattern)}/**" if Path(root, pattern).is_dir() else pattern
    found = (name for name in glob.iglob(deep, root_dir=root, recursive=True) if "__pycache__" not in name)
    files = (name for name in found if os.path.isfile(os.path.join(root, name)))
    if names := list(islice(files, MAX_SOURCES + 1)):
        return names
    raise Refusal.at(["sources", position], f"'{pattern}' matches no file")


def _is_installed_program(name: str) -> bool:
    """Such as /usr/bin/python3: an upgrade of it is no new version of the agent."""
    if not Path(name).is_absolute() or not os.access(name, os.X_OK | os.R_OK):
        return False
    with Path(name).open("rb") as file:
        return b"\0" in file.read(64)


def file_digest(path: str) -> str:
    status = os.stat(path)
    return _digest_of(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(2 * MAX_SOURCES)
def _digest_of(path: str, _state: tuple[int, ...]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
