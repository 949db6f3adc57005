"""Pins the code of a custom check: the files that it names, and those that they import or name in turn."""

# For an overlong name, os.path returns False where pathlib raises.
# ruff: noqa: PTH112, PTH113, PTH118, PTH120

import ast
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeGuard

from jurat_domain.checks.custom import CustomCheck, ProgramCheck, PythonCheck
from jurat_domain.env_files import is_env_file
from jurat_domain.limits import MAX_SOURCES
from jurat_domain.program import possible_files
from jurat_domain.refusals import Refusal
from jurat_domain.scripts import commands_in, is_code, script_of
from jurat_domain.versions import Sources
from jurat_formats.documents import read_head
from jurat_formats.named_paths import is_installed_program, local_path
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import INSTALLED, files_under, is_skipped
from jurat_formats.sources import hashed, matching
from jurat_formats.stamps import stamps_of
from jurat_formats.written_files import looks_like_state, written_files

_MAX_CODE_BYTES = 2_000_000
_LIKE_A_PATH = re.compile(r"[\w.-]*+[./][\w./-]*+|[\w-]++\.[\w.]++")
_EXPECTED = re.compile(r"expect|gold|truth|answer|solution|reference|\bkey\b", re.IGNORECASE)
_RULES = re.compile(r"fixture|allow|forbid", re.IGNORECASE)
_MAX_PATH = 300
_WILDCARD = re.compile(r"[^/]*[*?{%].*")
_PATH_FUNCTIONS = {"Path", "join", "joinpath", "with_name", "listdir", "scandir", "walk"}
_FOLDER_ARGUMENT = re.compile(r"""(?:__dirname, *|readdir\w*\()["'`]([\w-]+)""")
_WORKSPACE_PATH = re.compile(r"""workspace\W{0,6}[\w./-]+""")
_TASK_FILES = {"make": ["Makefile"], **{runner: ["package.json"] for runner in ("npm", "yarn", "pnpm", "bun")}}
_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".csv", ".txt")
_LEFT_OFF = ("", ".js", ".mjs", ".cjs", ".ts", ".json", ".rb", "/index.js", "/index.ts")
"""What an import such as `require("./rules")` may leave off a file's name."""


def pin_check(check: CustomCheck, root: str, values: Iterable[str] = ()) -> Sources:
    """Pin a check. `values` are the texts that it is given, any of which may be a path."""
    listed = matching(root, check.sources)
    given = (path for text in values if len(text) < _MAX_PATH for path in _paths_named(text, "", may_be_word=True))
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
                pending += _used_by(name, root)
        elif _is_own_folder(name, root):
            pending += islice((file for file, _ in files_under(root, [name], ())), MAX_SOURCES + 1)
        if len(found) > MAX_SOURCES:
            raise Refusal(f"names folders with more than {MAX_SOURCES:,} files: list what it uses in `sources`")
    try:
        return hashed(root, stamps_of(root, found) | listed)
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}") from None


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
        return _module_files(check.module, ["", "src"])
    assert isinstance(check, ProgramCheck)
    command = check.program
    script = command[0] if "/" in command[0] else script_of(command)
    if script and not script.startswith(("/", "$")) and not local_path(root, script):
        raise Refusal.at(["program"], f"there is no {script}")
    shell_line = command[2:3] if command[0].endswith("sh") and command[1:2] == ["-c"] else []
    commands = [command, *(each for line in shell_line for each in commands_in(line))]
    names = [name for each in commands for name in possible_files(each)]
    names += [file for each in commands for file in _TASK_FILES.get(Path(each[0]).name, ())]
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


def _used_by(name: str, root: str) -> list[str]:
    """List the paths that a file's code may use. Most do not exist."""
    code = read_head(Path(root, name), _MAX_CODE_BYTES)
    folder = os.path.dirname(name)
    if name.endswith(".py"):
        return [*_used_by_python(code, folder), *(name.removesuffix(".py") + suffix for suffix in _DATA_SUFFIXES)]
    if not is_code(name) and not code.startswith(b"#!") and not any(name in files for files in _TASK_FILES.values()):
        return []
    text = _WORKSPACE_PATH.sub("", code.decode(errors="replace"))
    words = {*_LIKE_A_PATH.findall(text), *_FOLDER_ARGUMENT.findall(text)}
    return [path + ending for word in words for path in _paths_named(word, folder, True) for ending in _LEFT_OFF]


def _used_by_python(code: bytes, folder: str) -> Iterator[str]:
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return  # The user's Python may be newer. The runner refuses a check that loads a module that is not pinned.
    nodes = list(ast.walk(tree))
    paths_in_workspace = [node for node in nodes if _joins_path(node) and _names_workspace(node)]
    skipped = {inner for node in paths_in_workspace for inner in ast.walk(node)}
    skipped |= {
        node.left
        for node in nodes
        if isinstance(node, ast.BinOp) and _joins_path(node.left) and isinstance(node.right, ast.Constant)
    }
    for node in (node for node in nodes if node not in skipped):
        match node:
            case ast.Import():
                for alias in node.names:
                    yield from _module_files(alias.name, ["", "src", folder])
            case ast.ImportFrom():
                places = [str(Path(folder, *[".."] * (node.level - 1)))] if node.level else ["", "src", folder]
                for alias in node.names:
                    yield from _module_files(node.module or "__init__", places)
                    yield from _module_files(".".join(filter(None, (node.module, alias.name))), places)
            case ast.Constant(value=str(text)) if len(text) < _MAX_PATH:
                yield from _paths_named(text, folder, may_be_word=False)
            case ast.expr() if _joins_path(node):
                yield from _paths_named("/".join(_joined_texts(node)), folder, may_be_word=True)


def _joins_path(node: ast.AST) -> TypeGuard[ast.expr]:
    match node:
        case ast.BinOp(op=ast.Div()):
            return True
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name in _PATH_FUNCTIONS
    return False


def _names_workspace(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Attribute) and part.attr == "workspace" for part in ast.walk(node))


def _joined_texts(node: ast.expr) -> list[str]:
    """List the texts at the end of a path such as `HERE / "data" / "prices.json"`."""
    match node:
        case ast.BinOp(op=ast.Div(), right=ast.Constant(value=str(text))):
            return [*_joined_texts(node.left), text]
        case ast.Call():
            return [each.value for each in node.args if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    return []


def _module_files(module: str, places: list[str]) -> list[str]:
    """List the files that importing `a.b` may run: `a/__init__.py`, `a/b.py` and so on."""
    parts = module.split(".")
    paths = [Path(place, *parts[: n + 1]) for place in places for n in range(len(parts))]
    return [f"{path}{ending}" for path in paths for ending in (".py", "/__init__.py")]


def _paths_named(text: str, folder: str, may_be_word: bool) -> list[str]:
    """List what a text may name, beside the code or in the project: a file, or the folder of `a/*.txt` or `a.`."""
    if not (may_be_word or "/" in text or "." in text) or "\0" in text:
        return []
    path = _WILDCARD.sub("", text.lstrip("/")).rstrip(".")
    return [path, os.path.join(folder, path)] if path.strip("./") else []
