"""Recognises the `.jurat` folders of projects. They hold keys and results, which no agent may see."""

import os
from collections.abc import Iterator
from pathlib import Path

PROJECT_FILE = "jurat.yaml"
HOME_FOLDER = ".jurat"
_INSTALLED = {".git", "node_modules", "site-packages", "dist-packages", "__pycache__"}


def is_in_home(path: Path | str, root: Path | str) -> bool:
    """Say whether a path from `root` leads into a `.jurat` folder, directly or through a link."""
    real = os.path.realpath(Path(root, path))
    return HOME_FOLDER in Path(os.path.relpath(real, os.path.realpath(root))).parts


def homes_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, _ in os.walk(top):
        if HOME_FOLDER in subfolders:
            yield Path(folder, HOME_FOLDER).resolve()
        subfolders[:] = [name for name in subfolders if name != HOME_FOLDER and name not in _INSTALLED]
