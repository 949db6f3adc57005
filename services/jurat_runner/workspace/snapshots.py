"""Keeps one checked copy of each workspace's files, which attempts copy from."""

import asyncio
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from jurat_domain.base import digest
from jurat_domain.env_files import is_env_file
from jurat_domain.refusals import Refusal
from jurat_domain.workspace import Pinned, Workspace
from jurat_formats.folders import copy_content, folder_digest
from jurat_formats.homes import HOME_FOLDER
from jurat_formats.own_files import is_project_file
from jurat_formats.repositories import export, init_repository
from jurat_runner.attempt import Ended


class Snapshots:
    def __init__(self) -> None:
        self._locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, workspace: Workspace, commit: str | None, parent_folder: str) -> Path:
        snapshot = Path(parent_folder, f"snapshot-{digest(workspace.location, commit, workspace.pinned)}")
        async with self._locks[snapshot]:
            if not snapshot.exists():
                await asyncio.to_thread(_make_snapshot, workspace, commit, snapshot)
        return snapshot


def _make_snapshot(workspace: Workspace, commit: str | None, snapshot: Path) -> None:
    with TemporaryDirectory(dir=snapshot.parent) as scratch:
        copy = Path(scratch, "copy")
        copy.mkdir()
        try:
            if commit:
                _from_repository(workspace, commit, copy)
            else:
                _from_folder(workspace, copy)
        except (Refusal, OSError) as fault:
            raise Ended("error", f"the workspace cannot be made: {fault}") from None
        # A cancelled attempt's thread may have made the snapshot meanwhile.
        if not snapshot.exists():
            copy.rename(snapshot)


def _from_folder(workspace: Workspace, copy: Path) -> None:
    source, pinned = Path(workspace.location), workspace.pinned
    if pinned and source.is_dir():
        copy_content(source, pinned, copy)
    if not pinned or not _is_as_pinned(copy, source, pinned):
        raise Ended("error", f"the workspace {workspace.path} has changed: apply the project again", final=True)
    if (source / ".git").exists():
        init_repository(copy, with_ignored=False)


def _is_as_pinned(copy: Path, source: Path, pinned: Pinned) -> bool:
    copied = folder_digest(copy, pinned)
    if copied == pinned.digest:
        return True
    # Also accept an older release's digest, which included the env files that the copy omits.
    is_current = source.is_dir() and folder_digest(source, pinned) == copied
    return is_current and folder_digest(source, pinned, with_env_files=True) == pinned.digest


def _from_repository(workspace: Workspace, commit: str, copy: Path) -> None:
    export(workspace.location, commit, copy)
    for hidden in workspace.pinned.hidden_files if workspace.pinned else ():
        # Its path in the repository is unknown, so for /a/b/c try a/b/c, b/c and c.
        parts = Path(hidden).parts
        for start in range(1, len(parts)):
            if (path := copy.joinpath(*parts[start:])).is_file() and path.resolve().is_relative_to(copy.resolve()):
                path.resolve().unlink()
    for home in list(copy.rglob(HOME_FOLDER)):
        shutil.rmtree(home, ignore_errors=True)
    paths = list(copy.rglob("*"))
    for path in paths:
        # Do not read symlinks: a link to a pipe would block for ever.
        holds_evaluations = not path.is_symlink() and is_project_file(path)
        holds_secrets = any(map(is_env_file, path.relative_to(copy).parts)) and (path.is_symlink() or path.is_file())
        if holds_evaluations or holds_secrets:
            path.unlink()
    for link in filter(Path.is_symlink, paths):
        if not (link.exists() and link.resolve().is_relative_to(copy.resolve())):
            link.unlink()
    init_repository(copy, with_ignored=True)
