"""Pins the code of a custom check: the files that it names, and those that they import or name in turn."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from jurat_domain.checks.custom import CustomCheck, ProgramCheck, PythonCheck
from jurat_domain.env_files import is_env_file
from jurat_domain.program import possible_files
from jurat_domain.refusals import Refusal
from jurat_domain.scripts import commands_in, is_code, script_of
from jurat_domain.versions import Sources
from jurat_formats.documents import read_head
from jurat_formats.named_paths import is_installed_program, local_path
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import INSTALLED
from jurat_formats.sources import hashed, matching
from jurat_formats.stamps import stamps_of
from jurat_formats.written_files import looks_like_state, written_files

_MAX_CODE_BYTES = 2_000_000
_LIKE_A_PATH = re.compile(r"[\w.-]*+[./][\w./-]*+|[\w-]++\.[\w.]++")
_EXPECTED = re.compile(r"expect|gold|truth|fixture|answer|allow|forbid", re.IGNORECASE)
_LEFT_OFF = ("", ".js", ".mjs", ".cjs", ".ts", ".json", ".rb", "/index.js", "/index.ts")
"""What an import such as `require("./rules")` may leave off a file's name."""


def pin_check(check: CustomCheck, root: str) -> Sources:
    listed = matching(root, check.sources)
    pending = [*_named_by(check, root), *listed]
    found: set[str] = set()
    while pending:
        name = os.path.normpath(pending.pop())
        if name not in found and local_path(root, name) and _is_own(name, root, with_data=not check.sources):
            found.add(name)
            pending += _used_by(name, root)
    try:
        return hashed(root, stamps_of(root, found) | listed)
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}") from None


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
    names = (name for each in commands for name in possible_files(each))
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
    return bool(_EXPECTED.search(name)) or not looks_like_state(name, file)


def _used_by(name: str, root: str) -> list[str]:
    """List the paths that a file's code may use. Most do not exist."""
    code = read_head(Path(root, name), _MAX_CODE_BYTES)
    folder = os.path.dirname(name)  # noqa: PTH120
    if name.endswith(".py"):
        return list(_used_by_python(code, folder))
    if not is_code(name) and not code.startswith(b"#!"):
        return []
    words = {word.lstrip("/") for word in _LIKE_A_PATH.findall(code.decode(errors="replace"))}
    return [path + ending for word in words for path in _beside_or_in_root(word, folder) for ending in _LEFT_OFF]


def _used_by_python(code: bytes, folder: str) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):
        return  # The user's Python may be newer. The runner refuses a check that loads a module that is not pinned.
    in_workspace = {node.right for node in nodes if isinstance(node, ast.BinOp) and _names_workspace(node.left)}
    for node in nodes:
        match node:
            case ast.Import():
                for alias in node.names:
                    yield from _module_files(alias.name, ["", "src", folder])
            case ast.ImportFrom():
                places = [str(Path(folder, *[".."] * (node.level - 1)))] if node.level else ["", "src", folder]
                for alias in node.names:
                    yield from _module_files(f"{node.module or '__init__'}", places)
                    yield from _module_files(".".join(filter(None, (node.module, alias.name))), places)
            case ast.Constant(value=str(text)) if node not in in_workspace and _LIKE_A_PATH.fullmatch(text):
                yield from _beside_or_in_root(text.lstrip("/"), folder)
            case ast.BinOp(op=ast.Div()) if not _names_workspace(node):
                yield from _beside_or_in_root("/".join(_joined_texts(node)), folder)


def _names_workspace(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Attribute) and part.attr == "workspace" for part in ast.walk(node))


def _joined_texts(node: ast.expr) -> list[str]:
    """List the texts at the end of a path such as `HERE / "data" / "prices.json"`."""
    match node:
        case ast.BinOp(op=ast.Div(), right=ast.Constant(value=str(text))):
            return [*_joined_texts(node.left), text]
        case ast.Call(args=[ast.Constant(value=str(text))]):
            return [text]
    return []


def _module_files(module: str, places: list[str]) -> list[str]:
    """List the files that importing `a.b` may run: `a/__init__.py`, `a/b.py` and so on."""
    parts = module.split(".")
    paths = [Path(place, *parts[: n + 1]) for place in places for n in range(len(parts))]
    return [f"{path}{ending}" for path in paths for ending in (".py", "/__init__.py")]


def _beside_or_in_root(path: str, folder: str) -> list[str]:
    return [path, str(Path(folder, path))] if path.strip("./") else []
