"""Finds the files outside the project that an agent names in a shell line, in its `env` or in its code.

Such a path may as well lead to a key, to output or to a home folder. So only code, prompts and settings are taken.
"""

# For an overlong name, os.path returns False where pathlib raises.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113

import os
import re
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from jurat_domain.agents import Agent
from jurat_domain.program import paths_in
from jurat_domain.scripts import commands_in, is_code, module_files, module_of
from jurat_formats.code_references import MAX_CODE_BYTES, used_by
from jurat_formats.documents import read_head
from jurat_formats.homes import is_in_home
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import INSTALLED, is_skipped
from jurat_formats.written_files import looks_like_state

_SHELL = re.compile(r"(?:ba|da|z|k|a)?sh")
_INLINE_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_HOME_VARIABLE = re.compile(r"\A\$(?:HOME|\{HOME\})(?=/)")
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB")
_TEXT_FILE = re.compile(r"\.(?:txt|mdx?|j2|jinja2?|tmpl|prompty?|jsonl?|ya?ml|toml|ini|cfg|conf|csv|tsv|xml|html)\Z")
_OF_PROMPTS = re.compile(r"prompt|template|skill|instruction", re.IGNORECASE)
_SECRET = re.compile(
    r"secret|credential|passw|kubeconfig|service.?account|(?:api|private|access)key"
    r"|(?<![a-z])(?:keys?|tokens?|creds?|certs?|auth|cookies?)(?![a-z])",
    re.IGNORECASE,
)
_OUTPUT = re.compile(r"(?<![a-z])(?:out|output|logs?|cache|state|db|results?|reports?|trace)(?![a-z])", re.IGNORECASE)
_SYSTEM = re.compile(r"/(?:proc|sys|dev|run|var/run|(?:usr/(?:local/)?)?(?:s?bin|lib\w*|share))(?:/|\Z)")
_MARKS_OF_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
_SHARED_FOLDERS = {"Desktop", "Documents", "Downloads", "bin"}
_MAX_FILE_BYTES = 10_000_000


def outside_paths(agent: Agent, root: str, scripts: list[str]) -> tuple[list[str], list[str]]:
    """List the files, and the folders to search for more. A script brings its folder, unless that is too wide."""
    named = [*_in_shell_lines(agent), *_in_environment(agent), *_on_search_paths(agent)]
    named += _in_code([*scripts, *(name for _, name in named)], root)
    files, folders = set(), set()
    for label, name in named:
        path = Path(os.path.normpath(Path(root, name)))
        is_outside = name.startswith(("/", "../")) and not path.is_relative_to(root)
        if not is_outside or not os.path.exists(path) or _is_off_limits(path, root):
            continue
        if os.path.isdir(path):
            holds_sources = label in _SEARCH_PATHS or _OF_PROMPTS.search(f"{label} {path.name}")
            if holds_sources and not is_too_wide(path):
                folders.add(os.path.normpath(name))
        elif _is_source(label, path):
            files.add(os.path.normpath(name))
            if is_code(name) and not is_too_wide(path.parent):
                folders.add(os.path.normpath(Path(name).parent))
    return sorted(files), sorted(folders)


def _in_code(names: list[str], root: str) -> list[tuple[str, str]]:
    """List the code, the prompts and the files beside them that these scripts use, directly or through others."""
    pending = [name for name in names if is_code(name) and os.path.isfile(Path(root, name))]
    seen, found = set(pending), []
    for script in pending:
        extends_path = b"sys.path" in read_head(Path(root, script), MAX_CODE_BYTES)
        for name in sorted(set(map(os.path.normpath, used_by(script, root))) - seen):
            seen.add(name)
            path = Path(os.path.normpath(Path(root, name)))
            if not os.path.exists(path) or Path(root).is_relative_to(path):
                continue
            if os.path.isdir(path):
                found.append(("PYTHONPATH" if extends_path and any(path.glob("*.py")) else "", name))
            elif is_code(name) and not _is_off_limits(path, root):
                found.append(("", name))
                pending.append(name)
            elif _OF_PROMPTS.search(f"{path.parent.name} {path.name}") or Path(name).parent == Path(script).parent:
                found.append(("", name))
    return found


def _in_shell_lines(agent: Agent) -> Iterator[tuple[str, str]]:
    """Yield each word of a line that `sh -c` runs, as a path, with the word before it."""
    for line in _shell_lines(agent):
        folder = ""
        for command in commands_in(line):
            words = [os.path.expanduser(_HOME_VARIABLE.sub("~", word)) for word in paths_in(command)]
            if words[0] == "cd":
                folder = str(Path(folder, words[-1]))
                continue
            module = module_of(command)
            modules = module_files(module, "__main__.py") if module else []
            yield from (("", str(Path(folder, name))) for name in modules)
            for (before, written), word in zip(pairwise(["", *command]), words, strict=True):
                option = written.partition("=")[0] if written.startswith("-") else before
                if not before.endswith(">"):
                    yield (option if option.startswith("-") else ""), str(Path(folder, word))


def _shell_lines(agent: Agent) -> Iterator[str]:
    for command in agent.commands().values():
        for position, (option, line) in enumerate(pairwise(command)):
            follows_shell = any(_SHELL.fullmatch(word.rpartition("/")[2]) for word in command[:position])
            if follows_shell and _INLINE_OPTION.fullmatch(option):
                yield line


def _in_environment(agent: Agent) -> Iterator[tuple[str, str]]:
    for program in agent.programs():
        for variable, value in program.env.items():
            paths = value.split(os.pathsep) if variable in _SEARCH_PATHS else [value]
            yield from ((variable, os.path.expanduser(path)) for path in paths)


def _on_search_paths(agent: Agent) -> Iterator[tuple[str, str]]:
    """Yield where the agent's own module may be, which counts even in a folder that is too wide to search."""
    modules = [name for name in agent.named_files() if name.endswith(".py") and not name.startswith(("/", "src/"))]
    for variable, folder in _in_environment(agent):
        if variable == "PYTHONPATH":
            yield from (("", f"{folder}/{module}") for module in modules if folder)


def _is_source(label: str, path: Path) -> bool:
    """Whether a file is code, or small text that seems to be neither a secret nor the agent's output."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK) or path.stat().st_size > _MAX_FILE_BYTES:
        return False
    head = read_head(path, 16_384)
    if is_code(path.name) or head.startswith(b"#!"):
        return True
    if _SECRET.search(f"{label} {path.parent.name} {path.name}") or b"PRIVATE KEY" in head or is_jurat_file(path):
        return False
    if _OUTPUT.search(label) or not head:
        return False
    if _OF_PROMPTS.search(f"{label} {path.name}"):
        return True
    return bool(_TEXT_FILE.search(path.name.lower())) and not looks_like_state(path.name, path)


def _is_off_limits(path: Path, root: str) -> bool:
    """Whether a path, or where it leads, is installed, part of the system, or in a home's hidden folders."""
    home = Path(os.path.realpath(Path.home()))
    for each in {path, Path(os.path.realpath(path))}:
        is_hidden = each != home and each.is_relative_to(home) and each.relative_to(home).parts[0].startswith(".")
        if is_hidden or is_skipped(each.name) or _SYSTEM.match(str(each)) or not INSTALLED.isdisjoint(each.parts):
            return True
        if any(os.path.exists(folder / mark) for folder in (each, *each.parents) for mark in _MARKS_OF_ENVIRONMENTS):
            return True
    return is_in_home(path, root)


def is_too_wide(folder: Path) -> bool:
    """Whether a folder holds much besides one agent, as a home, `/opt` or a target of `pip install` does."""
    real, home = Path(os.path.realpath(folder)), Path(os.path.realpath(Path.home()))
    is_home = home.is_relative_to(real) or str(real.parent) in ("/home", "/Users")
    is_shared = real.parent == home and real.name in _SHARED_FOLDERS
    is_temporary = Path(os.path.realpath(tempfile.gettempdir())).is_relative_to(real)
    is_system = str(real) in ("/tmp", "/var/tmp", "/etc", "/opt", "/srv", "/usr", "/var", "/mnt", "/home", "/root")
    return is_home or is_shared or is_temporary or is_system or any(real.glob("*.dist-info"))
