"""Finds the local files and folders that an agent's definition refers to."""

# For an overlong name, os.path returns False where pathlib raises.
# ruff: noqa: PTH110, PTH112, PTH113

import os
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

from jurat_domain.agents import Agent
from jurat_domain.scripts import is_code
from jurat_formats.documents import read_head
from jurat_formats.source_tree import INSTALLED


def local_path(root: str, name: str) -> Path | None:
    path = Path(root, name)
    found = os.path.isfile(path) or (name.startswith(("./", "../")) and os.path.isdir(path))
    return path if found else None


def named_paths(agent: Agent, root: str) -> list[str]:
    """List the existing paths that an agent names, relative to `root` where they are inside it."""
    names = [name for name in agent.named_files() if local_path(root, name)]
    # Also find absolute paths into the project within shell lines and environment variables.
    in_project = re.compile(rf"{re.escape(root)}(?![\w.-])[^\s\"':;,|&)]*")
    texts = [*agent.named_files(), *(value for program in agent.programs() for value in program.env.values())]
    names += [path for text in texts for path in in_project.findall(text) if os.path.exists(path)]
    names += [path for command in agent.commands().values() if (path := _root_if_project_script(command[0], root))]
    paths = (Path(os.path.normpath(name)) for name in names)
    return list(dict.fromkeys(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths))


def folders_around(named: list[str], root: str) -> list[str]:
    """List the folders to search for sources: "." for the project, and the folders of code outside it."""
    folders = set()
    # Add the folder of a symlinked script's target, since the script imports from there.
    linked = [Path(root, name) for name in named if is_code(name) and Path(root, name).is_symlink()]
    for name in (*named, *(os.path.relpath(link.resolve(), root) for link in linked)):
        path = Path(name)
        if not path.is_absolute() and path.parts[:1] != ("..",):
            folders.add(".")
        elif os.path.isdir(Path(root, name)):
            folders.add(name)
        elif is_code(name) and INSTALLED.isdisjoint(path.parts):
            folders.add(str(path.parent))
    return sorted(folders)


def with_project_folder(folders: set[str], root: str) -> list[str]:
    """Add "." if one of the folders has the project's folder inside it."""
    holds_project = any(Path(root).is_relative_to(os.path.normpath(Path(root, folder))) for folder in folders)
    return sorted(folders | {"."} if holds_project else folders)


def is_installed_program(name: str) -> bool:
    """Spot a binary such as /usr/bin/python3, so that upgrading it does not change the agent's version."""
    is_executable = Path(name).is_absolute() and os.path.isfile(name) and os.access(name, os.X_OK)
    return is_executable and b"\0" in read_head(name, 64)


def _root_if_project_script(program: str, root: str) -> str | None:
    if "/" in program:
        return None
    with suppress(OSError, ValueError, KeyError, TypeError):
        if program in tomllib.loads(Path(root, "pyproject.toml").read_text())["project"]["scripts"]:
            return root
    found = shutil.which(program)
    if not found or not Path(found).is_relative_to(root) or is_installed_program(found):
        return None
    is_installed = os.path.exists(Path(found).parents[1] / "pyvenv.cfg") or not INSTALLED.isdisjoint(Path(found).parts)
    return None if is_installed or Path(root) == Path.home() else root
