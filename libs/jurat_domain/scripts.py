"""Work out from a command's arguments which script or module it runs."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from itertools import groupby

_CODE = "py pyw pyc js mjs cjs jsx ts mts cts tsx sh bash zsh rb pl php lua r jl exs go rs java kt jar cs dll so wasm"
_CODE_SUFFIXES = tuple(f".{suffix}" for suffix in _CODE.split())
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_INTERPRETER = re.compile(rf"{_PYTHON.pattern}|node(js)?|tsx|ts-node|(ba|da|z)?sh|ruby|perl|php|lua|Rscript|pytest")
_LAUNCHER = re.compile(r"env|exec|uv|poetry|pipenv|npx|deno|bun|go|java")
_INLINE_CODE = re.compile(r"-[A-Za-z]{0,3}[cm]|-e|-p|--eval|--print")
_CHANGES_DIRECTORY = re.compile(r"-C|--(directory|project|cwd|chdir|prefix)(=.*)?")
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)


def is_code(name: str) -> bool:
    return name.lower().endswith(_CODE_SUFFIXES)


def script_of(command: Sequence[str]) -> str | None:
    """Find the file that an interpreter runs: `bot.py` in `python3 -u bot.py --out new.py`."""
    program = posixpath.basename(command[0])
    if not _INTERPRETER.fullmatch(program) and not _LAUNCHER.fullmatch(program):
        return None
    for position, argument in enumerate(command[1:], start=1):
        is_shell_flag = argument == "-e" and program.endswith("sh")
        if _CHANGES_DIRECTORY.fullmatch(argument) or (_INLINE_CODE.fullmatch(argument) and not is_shell_flag):
            return None
        if argument.startswith("-") or "://" in argument or "$" in argument or _ASSIGNMENT.fullmatch(argument):
            continue
        if is_code(argument) or (position == 1 and argument.startswith(("./", "../"))):
            return argument
        if argument != "run" and not command[position - 1].startswith("-"):
            return script_of(command[position:])
    return None


def module_of(command: Sequence[str]) -> str | None:
    """Find the module that Python runs: `bot` in `python3 -m bot`."""
    if "-m" not in command[:-1]:
        return None
    position = command.index("-m")
    before = command[:position]
    runs_python = any(_PYTHON.fullmatch(posixpath.basename(word)) or word == "uv" for word in before)
    return command[position + 1] if runs_python and not any(map(is_code, before)) else None


def module_files(module: str, package_file: str) -> list[str]:
    """`a.b` gives `a/b.py` and `a/b/<package_file>`, each also under `src/`."""
    path = module.replace(".", "/")
    return [f"{folder}{path}{ending}" for folder in ("", "src/") for ending in (".py", f"/{package_file}")]


def commands_in(line: str) -> list[list[str]]:
    """Split a shell line into commands, without their variable assignments."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="();&|\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        runs = groupby(lexer, key=lambda word: not word.strip(lexer.punctuation_chars))
        commands = [[word for word in words if not _ASSIGNMENT.fullmatch(word)] for is_gap, words in runs if not is_gap]
    except ValueError:
        return []
    return [command for command in commands if command]
