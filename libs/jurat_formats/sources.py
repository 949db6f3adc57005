"""Pins an agent's local files, and finds what has changed since."""

# pathlib is too slow for code that every run calls.
# ruff: noqa: PTH207

import glob
import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from jurat_domain.agents import Agent
from jurat_domain.changes.paths import is_within
from jurat_domain.env_files import is_env_file
from jurat_domain.limits import MAX_SOURCES
from jurat_domain.refusals import Refusal
from jurat_domain.versions import Sources
from jurat_formats.analysis_files import without_analysis_files
from jurat_formats.default_sources import default_sources
from jurat_formats.homes import is_in_home
from jurat_formats.named_paths import local_path
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import files_under
from jurat_formats.stamps import Stamps, digest_at, path_from, stamps_of
from jurat_formats.written_files import is_always_source, may_be_written

NOT_HASHED = "not hashed"
"""Stored in place of an env file's digest, which would let someone test guesses of the file's secrets."""


def find_sources(
    agent: Agent, root: str, workspaces: Collection[str], project_file: str, of_tests: Collection[str] = ()
) -> Sources | None:
    """Hash an agent's files, or give None if it needs none from this machine. Paths are relative to `root`."""
    try:
        if agent.sources is None:
            found = default_sources(agent, root, workspaces, project_file, of_tests)
            return found and without_analysis_files(agent, found)
        return _listed_sources(agent, agent.sources, root)
    except OSError as error:
        raise Refusal.at(["sources"], f"{error.filename} cannot be read: {error.strerror}") from None


def current_files(agent: Agent, pinned: Sources) -> Stamps:
    if agent.sources is None:
        stamps = dict(files_under(pinned.root, pinned.folders, pinned.left_out))
        return stamps | stamps_of(pinned.root, pinned.files.keys() - stamps.keys())
    stamps = {name: stamp for pattern in agent.sources for name, stamp in _matches(pinned.root, pattern).items()}
    return {name: stamp for name, stamp in stamps.items() if not is_within(name, pinned.left_out)}


def changed_source(agent: Agent, pinned: Sources, stamps: Stamps | None = None) -> str | None:
    """Name a source that was changed, added or removed since pinning. `stamps` default to the current ones."""
    if stamps is None:
        stamps = current_files(agent, pinned)
    changed, added = list(_changed(pinned, stamps)), list(stamps.keys() - pinned.files.keys())
    if pinned.folders:
        changed = [name for name in changed if not may_be_written(pinned, name)]
        # `jurat run 2> err` fills a file that was empty when it was pinned.
        changed = [name for name in changed if not is_jurat_file(path_from(pinned.root, name))]
        added = [name for name in added if _is_surely_source(pinned.root, name, stamps[name][0])]
    return min(changed + added, default=None)


def changed_file(pinned: Sources) -> str | None:
    """Name a pinned file that was changed or removed."""
    return min(_changed(pinned, stamps_of(pinned.root, pinned.files)), default=None)


def _changed(pinned: Sources, stamps: Stamps) -> Iterator[str]:
    for name, digest in pinned.files.items():
        try:
            if name not in stamps or digest not in (NOT_HASHED, digest_at(path_from(pinned.root, name), stamps[name])):
                yield name
        except OSError:
            yield name


def _is_surely_source(root: str, name: str, size: int) -> bool:
    """Say whether a new file is code or a prompt. Any other may be the agent's output, so the next apply decides."""
    path = path_from(root, name)
    return is_always_source(name) and size > 0 and os.access(path, os.R_OK) and not is_jurat_file(path)


def _listed_sources(agent: Agent, patterns: list[str], root: str) -> Sources | None:
    stamps = matching(root, patterns)
    if not stamps and all(Path(name).is_absolute() for name in agent.named_files() if local_path(root, name)):
        return None
    return hashed(root, stamps)


def matching(root: str, patterns: list[str]) -> Stamps:
    stamps: Stamps = {}
    for position, pattern in enumerate(patterns):
        if not (matches := _matches(root, pattern)):
            raise Refusal.at(["sources", position], f"'{pattern}' matches no file")
        stamps |= matches
        if len(stamps) > MAX_SOURCES:
            raise Refusal.at(["sources"], f"match more than the limit of {MAX_SOURCES:,} files")
    return stamps


def hashed(root: str, stamps: Stamps) -> Sources:
    files = {
        name: NOT_HASHED if is_env_file(Path(name).name) else digest_at(path_from(root, name), stamp)
        for name, stamp in sorted(stamps.items())
    }
    return Sources(root=root, files=files)


def _matches(root: str, pattern: str) -> Stamps:
    deep = f"{glob.escape(pattern)}/**" if Path(root, pattern).is_dir() else pattern
    found = (name for name in glob.iglob(deep, root_dir=root, recursive=True) if "__pycache__" not in name)
    # Allow more than MAX_SOURCES matches, since `stamps_of` drops the folders among them.
    stamps = stamps_of(root, map(os.path.normpath, islice(found, 10 * MAX_SOURCES)))
    in_homes = {folder for folder in {name.rpartition("/")[0] for name in stamps} if is_in_home(folder, root)}
    return {name: stamp for name, stamp in stamps.items() if name.rpartition("/")[0] not in in_homes}
