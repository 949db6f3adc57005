"""Lists the paths that a file's code may use: what it imports, and the files and folders that it names."""

# For an overlong name, os.path returns False where pathlib raises.
# ruff: noqa: PTH118, PTH120

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

from jurat_domain.scripts import is_code
from jurat_formats.documents import read_head

MAX_CODE_BYTES = 2_000_000
_LIKE_A_PATH = re.compile(r"[\w.-]*+[./][\w./-]*+|[\w-]++\.[\w.]++")
MAX_PATH = 300
_WILDCARD = re.compile(r"[^/]*[*?{%].*")
_PATH_FUNCTIONS = {"Path", "join", "joinpath", "with_name", "listdir", "scandir", "walk"}
_FOLDER_ARGUMENT = re.compile(r"""(?:__dirname, *|readdir\w*\()["'`]([\w-]+)""")
_WORKSPACE_PATH = re.compile(r"""workspace\W{0,6}[\w./-]+""")
TASK_FILES = {"make": ["Makefile"], **{runner: ["package.json"] for runner in ("npm", "yarn", "pnpm", "bun")}}
_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".csv", ".txt")
_LEFT_OFF = ("", ".js", ".mjs", ".cjs", ".ts", ".json", ".rb", "/index.js", "/index.ts")
"""What an import such as `require("./rules")` may leave off a file's name."""


def used_by(name: str, root: str) -> list[str]:
    """List the paths that a file's code may use. Most do not exist."""
    code = read_head(Path(root, name), MAX_CODE_BYTES)
    folder = os.path.dirname(name)
    if name.endswith(".py"):
        return [*_used_by_python(code, folder), *(name.removesuffix(".py") + suffix for suffix in _DATA_SUFFIXES)]
    if not is_code(name) and not code.startswith(b"#!") and not any(name in files for files in TASK_FILES.values()):
        return []
    text = _WORKSPACE_PATH.sub("", code.decode(errors="replace"))
    words = {*_LIKE_A_PATH.findall(text), *_FOLDER_ARGUMENT.findall(text)}
    return [path + ending for word in words for path in paths_named(word, folder, True) for ending in _LEFT_OFF]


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
                    yield from imported_files(alias.name, ["", "src", folder])
            case ast.ImportFrom():
                places = [str(Path(folder, *[".."] * (node.level - 1)))] if node.level else ["", "src", folder]
                for alias in node.names:
                    yield from imported_files(node.module or "__init__", places)
                    yield from imported_files(".".join(filter(None, (node.module, alias.name))), places)
            case ast.Constant(value=str(text)) if len(text) < MAX_PATH:
                yield from paths_named(text, folder, may_be_word=False)
            case ast.expr() if _joins_path(node):
                yield from paths_named("/".join(_joined_texts(node)), folder, may_be_word=True)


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


def imported_files(module: str, places: list[str]) -> list[str]:
    """List the files that importing `a.b` may run: `a/__init__.py`, `a/b.py` and so on."""
    parts = module.split(".")
    paths = [Path(place, *parts[: n + 1]) for place in places for n in range(len(parts))]
    return [f"{path}{ending}" for path in paths for ending in (".py", "/__init__.py")]


def paths_named(text: str, folder: str, may_be_word: bool) -> list[str]:
    """List what a text may name, beside the code or in the project: a file, or the folder of `a/*.txt` or `a.`."""
    if not (may_be_word or "/" in text or "." in text) or "\0" in text:
        return []
    path = _WILDCARD.sub("", text.lstrip("/")).rstrip(".")
    return [path, os.path.join(folder, path)] if path.strip("./") else []
