"""The content of a workspace's folder: what counts, its digest and its copy."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from jurat_domain.base import digest
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal
from jurat_domain.workspace import Pinned, Workspace
from jurat_formats.sources import file_digest

MAX_ENTRIES = 100_000
_IGNORED = {
    *(".git", ".jurat", ".env", ".DS_Store", ".venv", "node_modules"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox"),
}
_PROJECT_KEYS = [re.compile(rb"""\b%b["']?\s*:""" % key) for key in (b"experiments", b"scenarios")]


def is_project_file(path: Path) -> bool:
    """Any, not just the one in use: each holds evaluations, which no agent may see."""
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return False
    with suppress(OSError), path.open("rb") as file:
        content = file.read(MAX_BYTES).replace(b"\0", b"")
        return all(key.search(content) for key in _PROJECT_KEYS)
    return False


def pin_workspace(workspace: Workspace, project_file: Path) -> Pinned | None:
    if not (workspace.path or workspace.git):
        return None
    root, hidden = project_file.absolute().parent.resolve(), project_file.resolve()
    content = folder_digest(root / workspace.path, hidden) if workspace.path else None
    return Pinned(root=str(root), project_file=str(hidden), digest=content)


def is_as_pinned(workspace: Workspace) -> bool:
    """Whether this machine has the workspace's local files."""
    if not workspace.is_local:
        return True
    if not (pinned := workspace.pinned):
        return False
    if workspace.git:
        return os.path.exists(workspace.location)  # noqa: PTH110
    try:
        return folder_digest(Path(workspace.location), Path(pinned.project_file)) == pinned.digest
    except Refusal:
        return False


def folder_digest(folder: Path, project_file: Path) -> str:
    try:
        top = Path(os.path.realpath(folder))
        paths = list(islice(_content(top, top, project_file), MAX_ENTRIES + 1))
        if len(paths) > MAX_ENTRIES:
            raise Refusal.at(["path"], f"holds more than the limit of {MAX_ENTRIES:,} files and folders")
        return digest({str(path.relative_to(top)): _state(path) for path in paths})
    except OSError as error:
        raise Refusal.at(["path"], f"{error.filename} cannot be read: {error.strerror}") from None


def copy_content(folder: Path, project_file: Path, copy: Path) -> None:
    top = Path(os.path.realpath(folder))
    for path in _content(top, top, project_file):
        target = copy / path.relative_to(top)
        if path.is_symlink():
            target.symlink_to(_link(path))
        elif path.is_dir():
            target.mkdir()
        else:
            shutil.copyfile(path, target)
            target.chmod(0o755 if _is_executable(path) else 0o644)


def _content(top: Path, folder: Path, project_file: Path) -> Iterator[Path]:
    """A link counts only if it leads to something that does: any other might lead to the project file."""
    for path in folder.iterdir():
        real = Path(os.path.realpath(path)) if path.is_symlink() else path
        if path.name in _IGNORED or not real.is_relative_to(top) or _IGNORED & set(real.relative_to(top).parts):
            continue
        if real.is_file():
            if not (project_file.exists() and real.samefile(project_file)) and not is_project_file(real):
                yield path
        elif real.is_dir():
            yield path
            if not path.is_symlink():
                yield from _content(top, path, project_file)


def _link(path: Path) -> str:
    """Relative, so that in a copy it leads into the copy."""
    return os.path.relpath(path.resolve(), path.parent)


def _is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)


def _state(path: Path) -> str:
    if path.is_symlink():
        return f"link {_link(path)}"
    return "folder" if path.is_dir() else file_digest(path) + "x" * _is_executable(path)
