"""Finds the project that a command belongs to, and where its home lies."""

import os
from contextlib import suppress
from pathlib import Path

from jurat_formats.homes import HOME_FOLDER, PROJECT_FILE

STACK_FILE = "stack.json"
# A runner keeps these in a `.jurat` folder beside any project file. They alone do not make that folder a home.
_RUNNER_NOTES = {".gitignore", "written.json", "written.new"}


def project_folder(given_file: Path | None = None) -> Path | None:
    """Find the nearest folder with a home or a jurat.yaml, upwards from the given project file or else from here.

    If there is none, return the given file's own folder.
    """
    try:
        start = (given_file.parent if given_file else Path()).resolve()
    except FileNotFoundError:  # The working directory was deleted.
        return None
    for folder in (start, *start.parents):
        if _has_project_file(folder) or _has_home(folder):
            return folder
    return start if given_file else None


def shared_home() -> Path:
    """Return the home of commands outside any project. Release 0.1.0 kept every project there."""
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "jurat").expanduser().resolve()


def named_home() -> Path | None:
    named = os.environ.get("JURAT_HOME")
    return Path(named).expanduser().resolve() if named else None


def home_path(given_file: Path | None = None) -> Path:
    if named := named_home():
        return named
    folder = project_folder(given_file)
    return (folder / HOME_FOLDER).resolve() if folder else shared_home()


def _has_project_file(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / PROJECT_FILE).is_file()
    return False


def _has_home(folder: Path) -> bool:
    try:
        names = {path.name for path in (folder / HOME_FOLDER).iterdir()}
    except OSError:
        return os.path.isdir(folder / HOME_FOLDER)  # noqa: PTH112
    return not names or not names <= _RUNNER_NOTES
