"""Picks the files that make up an agent's version when its definition has no `sources`."""

import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path, PurePath

from jurat_domain.agents import Agent
from jurat_domain.limits import MAX_SOURCE_BYTES, MAX_SOURCES
from jurat_domain.refusals import Refusal
from jurat_domain.scripts import is_code
from jurat_domain.versions import Sources
from jurat_formats.homes import is_in_home
from jurat_formats.named_paths import folders_around, is_installed_program, named_paths, with_project_folder
from jurat_formats.outside_paths import is_too_wide, outside_paths
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import files_under, is_skipped
from jurat_formats.stamps import Stamps, digest_at, path_from, stamps_of
from jurat_formats.unused_tests import is_table_of_cases, unused
from jurat_formats.written_files import is_always_source, written_files

_ADVICE = "Set `sources` to the files, folders or patterns that the agent uses"


def default_sources(
    agent: Agent, root: str, workspaces: Collection[str], project_file: str, of_tests: Collection[str]
) -> Sources | None:
    """Pick and hash the files. `of_tests` are those that only scenarios may need, such as tables and checks."""
    named = [name for name in named_paths(agent, root) if not is_in_home(name, root)]
    outside_files, outside_folders = outside_paths(agent, root, named)
    around = (
        name for name in folders_around(named, root) if name in (".", *named) or not is_too_wide(Path(root, name))
    )
    folders = with_project_folder({*around, *outside_folders}, root)
    names = (name for name in named if not is_skipped(PurePath(name).name) and not is_installed_program(name))
    named_files = stamps_of(root, [*names, *outside_files])
    if not folders and not named_files:
        return None if all(map(os.path.isabs, named)) else Sources(root=root, files={})

    # Leave out workspace folders, unless they hold the agent's files or (below) the agent's code mentions them.
    agent_paths = [PurePath(name) for name in (*named, *filter(is_code, agent.named_files()))]
    left_out = {folder for folder in workspaces if not any(path.is_relative_to(folder) for path in agent_paths)}
    found = _candidates(root, folders, left_out, project_file)
    tests = {name for name in found.keys() - named_files if name in of_tests or is_table_of_cases(root, name)}
    not_used = unused(root, left_out | tests, found.keys() - tests)
    if not left_out <= not_used:
        left_out &= not_used
        found = _candidates(root, folders, left_out, project_file)
    stamps = {name: stamp for name, stamp in found.items() if name not in not_used} | named_files
    left_out |= set(filter(is_always_source, not_used))
    return Sources(root=root, files=_digests(root, stamps, named_files), folders=folders, left_out=sorted(left_out))


def _candidates(root: str, folders: list[str], left_out: Collection[str], project_file: str) -> Stamps:
    run_outputs = {name: note.stamp for name, note in written_files(root).items() if note.digest is None}
    files = ((name, stamp) for name, stamp in files_under(root, folders, left_out) if run_outputs.get(name) != stamp)
    stamps = dict(islice(files, MAX_SOURCES + 1))
    if len(stamps) > MAX_SOURCES:
        raise Refusal(f"its folder holds more than {MAX_SOURCES:,} files, too many for a version. {_ADVICE}")
    return {
        name: stamp
        for name, stamp in stamps.items()
        if name != project_file and not _is_empty_output(name, stamp[0]) and not is_jurat_file(path_from(root, name))
    }


def _is_empty_output(name: str, size: int) -> bool:
    """Spot the still empty out.json of `jurat run > out.json`, but not `__init__.py` or a flag file with no suffix."""
    return size == 0 and bool(PurePath(name).suffix) and not is_code(name)


def _digests(root: str, stamps: Stamps, named: Collection[str]) -> dict[str, str]:
    """Hash the files. A file that a run changed keeps its earlier digest, so runs make no new version."""
    notes = written_files(root)
    before_runs = {name: note.digest for name, note in notes.items() if note.stamp == stamps.get(name)}
    to_hash = {name: stamp for name, stamp in stamps.items() if name not in before_runs}
    sizes = {name: stamp[0] for name, stamp in to_hash.items() if name not in named}
    if sum(sizes.values()) > MAX_SOURCE_BYTES:
        size = f"{MAX_SOURCE_BYTES // 1_000_000} MB, with {max(sizes, key=sizes.__getitem__)} the largest file"
        raise Refusal(f"its folder holds more than {size}. {_ADVICE}")
    files = {name: digest for name, digest in before_runs.items() if digest}
    for name, stamp in to_hash.items():
        if not name.isprintable() and name != name.encode(errors="replace").decode():
            raise Refusal(f"the name {name!a} in its folder is not UTF-8. {_ADVICE}")
        if name in named or os.access(Path(root, name), os.R_OK):
            files[name] = digest_at(path_from(root, name), stamp)
    return dict(sorted(files.items()))
