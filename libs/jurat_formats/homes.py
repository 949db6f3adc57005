"""Recognises homes, such as the `.jurat` folders of projects. They hold keys and results, which no agent may see."""

import os
from collections.abc import Iterator
from pathlib import Path

PROJECT_FILE = "jurat.yaml"
HOME_FOLDER = ".jurat"
HOME_MARKS = {"owner.lock", "credentials.lock"}
"""These files identify a home that JURAT_HOME gave another name."""
_INSTALLED = {".git", "node_modules", "site-packages", "dist-packages", "__pycache__"}


def is_in_home(path: Path | str, root: Path | str) -> bool:
    """Say whether a path from `root` leads into a home, directly or through a link."""
    top = os.path.realpath(root)
    relative = Path(os.path.relpath(os.path.realpath(Path(root, path)), top))
    if HOME_FOLDER in relative.parts:
        return True
    folders = (folder for folder in (relative, *relative.parents) if folder.name not in ("", ".."))
    return any(os.path.lexists(Path(top, folder, mark)) for folder in folders for mark in HOME_MARKS)


def homes_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, _ in os.walk(top):
        if HOME_FOLDER in subfolders:
            yield Path(folder, HOME_FOLDER).resolve()
        subfolders[:] = [name for name in subfolders if name != HOME_FOLDER and name not in _INSTALLED]
