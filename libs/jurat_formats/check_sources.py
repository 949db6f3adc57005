"""Pins the code of a custom check: the files that it names, and those that they import or name in turn."""

# For an overlong name, os.path returns False where pathlib raises.
# ruff: noqa: PTH112, PTH113, PTH118, PTH120

import os
import re
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

from jurat_domain.checks.custom import CustomCheck, ProgramCheck, PythonCheck
from jurat_domain.env_files import is_env_file
from jurat_domain.limits import MAX_SOURCES
from jurat_domain.program import possible_files
from jurat_domain.refusals import Refusal
from jurat_domain.scripts import commands_in, is_code, script_of
from jurat_domain.versions import Sources
from jurat_formats.code_references import MAX_CODE_BYTES, MAX_PATH, TASK_FILES, imported_files, paths_named, used_by
from jurat_formats.documents import read_head
from jurat_formats.named_paths import is_installed_program, local_path
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import INSTALLED, files_under, is_skipped
from jurat_formats.sources import hashed, matching
from jurat_formats.stamps import stamps_of
from jurat_formats.written_files import looks_like_state, written_files

_EXPECTED = re.compile(r"expect|gold|truth|answer|solution|reference|\bkey\b", re.IGNORECASE)
_NAME_PATTERN = re.compile(r"""(?:["'`}]|%s|\$\w+)(\.\w{1,10})\b""")
"""The suffix of a name that is put together, as in `${id}.txt`."""
_RULES = re.compile(r"fixture|allow|forbid", re.IGNORECASE)


def pin_check(check: CustomCheck, root: str, values: Iterable[str] = (), stems: Collection[str] = ()) -> Sources:
    """Pin a check. `values` are texts that it is given and that may be paths. It may make a file's name of `stems`."""
    listed = matching(root, check.sources)
    given = (path for text in values if len(text) < MAX_PATH for path in paths_named(text, "", may_be_word=True))
    pending = [*_named_by(check, root), *listed, *given]
    seen: set[str] = set()
    found: set[str] = set()
    while pending:
        if (name := os.path.normpath(pending.pop())) in seen:
            continue
        seen.add(name)
        if os.path.isfile(Path(root, name)):
            if _is_own(name, root, with_data=not check.sources):
                found.add(name)
                pending += [*used_by(name, root), *_computed_by(name, root, stems)]
        elif _is_own_folder(name, root):
            pending += islice((file for file, _ in files_under(root, [name], ())), MAX_SOURCES + 1)
        if len(found) > MAX_SOURCES:
            raise Refusal(f"names folders with more than {MAX_SOURCES:,} files: list what it uses in `sources`")
    try:
        return hashed(root, stamps_of(root, found) | listed)
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}") from None


def _computed_by(name: str, root: str, stems: Collection[str]) -> list[str]:
    """List the data that code such as `"expected_" + id + ".txt"` may open, beside it or in the project's folder."""
    if not stems or not is_code(name):
        return []
    patterns = _NAME_PATTERN.findall(read_head(Path(root, name), MAX_CODE_BYTES).decode(errors="replace"))
    found = []
    for folder in {"", os.path.dirname(name)} if patterns else ():
        for file in Path(root, folder).iterdir():
            endings = (file.stem, re.sub(r"\A[^_.-]*[_.-]", "", file.stem))
            if file.suffix in patterns and not is_code(file.name) and any(each in stems for each in endings):
                found.append(os.path.join(folder, file.name))
    return found


def first_unpinned(pinned: Sources, modules: list[str], paths: list[str]) -> str | None:
    """Name a module, or a file of the project's, that a check has used or listed although it is not pinned."""
    root = pinned.root
    names = [os.path.relpath(module, root) for module in modules]
    for name in (os.path.relpath(path, root) for path in paths if f"{path}/".startswith(f"{root}/")):
        inside = [file for file, _ in files_under(root, [name], ())] if _is_own_folder(name, root) else [name]
        unknown = (file for file in inside if file not in pinned.files and os.path.isfile(Path(root, file)))
        names += (file for file in unknown if _is_own(file, root, with_data=True))
    return min((name for name in names if name not in pinned.files), default=None)


def _is_own_folder(name: str, root: str) -> bool:
    """Accept a folder of the project's, or one beside it. One that holds the project is no single check's."""
    parts = [part for part in name.split("/") if part not in (".", "..")]
    folder = os.path.normpath(Path(root, name))
    return (
        bool(parts)
        and not any(map(is_skipped, parts))
        and os.path.isdir(folder)
        and not Path(root).is_relative_to(folder)
    )


def answer_files(pinned: Sources) -> list[str]:
    return [name for name in pinned.files if not is_code(name) and _EXPECTED.search(name)]


def entry_files(check: CustomCheck, root: str) -> list[str]:
    """List the files of code that the check itself names, without what they import."""
    names = (name for name in _named_by(check, root) if is_code(name) and not name.endswith("__init__.py"))
    return [os.path.normpath(name) for name in names if local_path(root, name)]


def _named_by(check: CustomCheck, root: str) -> list[str]:
    if isinstance(check, PythonCheck):
        return imported_files(check.module, ["", "src"])
    assert isinstance(check, ProgramCheck)
    command = check.program
    script = command[0] if "/" in command[0] else script_of(command)
    if script and not script.startswith(("/", "$")) and not local_path(root, script):
        raise Refusal.at(["program"], f"there is no {script}")
    shell_line = command[2:3] if command[0].endswith("sh") and command[1:2] == ["-c"] else []
    commands = [command, *(each for line in shell_line for each in commands_in(line))]
    names = [name for each in commands for name in possible_files(each)]
    names += [file for each in commands for file in TASK_FILES.get(Path(each[0]).name, ())]
    return [os.path.relpath(name, root) if name.startswith(f"{root}/") else name for name in names]


def _is_own(name: str, root: str, with_data: bool) -> bool:
    """Leave out what is installed, holds keys or is written by runs, such as a database to inspect."""
    file = Path(root, name)
    if is_installed_program(str(file.resolve())) or not INSTALLED.isdisjoint(Path(name).parts):
        return False
    if is_code(name) or read_head(file, 2) == b"#!":
        return True
    if not with_data or is_env_file(file.name) or is_jurat_file(file) or name in written_files(root):
        return False
    return bool(_EXPECTED.search(name) or _RULES.search(name)) or not looks_like_state(name, file)
