"""Keeps one checked copy of each workspace's files, which attempts copy from."""

import asyncio
from collections import defaultdict
from pathlib import Path

from jurat_domain.base import digest
from jurat_domain.refusals import Refusal
from jurat_domain.workspace import Pinned, Workspace
from jurat_formats.folders import copy_content, folder_digest
from jurat_formats.repositories import export_workspace, init_repository
from jurat_runner.attempt import Ended, Shared
from jurat_runner.eviction import Eviction
from jurat_runner.source_copies import require_seen
from jurat_runner.unpacking import Unpacker, kept_folder


class Snapshots:
    def __init__(self) -> None:
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._made: dict[str, Path] = {}

    async def of(self, shared: Shared, workspace: Workspace, commit: str | None) -> Path:
        key = digest(shared.log.project, workspace.location, commit, workspace.pinned)
        async with self._locks[key]:
            if key not in self._made or not self._made[key].exists():
                self._made[key] = await _make_snapshot(shared, workspace, commit)
            shared.singleton(Eviction).note_use(self._made[key])
            return self._made[key]


async def _make_snapshot(shared: Shared, workspace: Workspace, commit: str | None) -> Path:
    async with kept_folder(shared.reaper, "snapshot-") as copy:
        try:
            if workspace.pinned and workspace.pinned.bundle:
                bundle = await shared.singleton(Unpacker).unpack(shared, workspace.pinned.bundle, copy)
                if commit or bundle.repository:
                    await asyncio.to_thread(init_repository, copy, with_ignored=bool(commit))
            else:
                await asyncio.to_thread(copy_workspace, workspace, commit, copy)
        except (Refusal, OSError) as fault:
            raise Ended("error", f"the workspace cannot be made: {fault}") from None
    return copy


def copy_workspace(workspace: Workspace, commit: str | None, copy: Path) -> None:
    """Fill a folder from a repository, or from a folder that this runner sees."""
    if workspace.is_local and workspace.pinned and not Path(workspace.location).exists():
        require_seen(workspace.pinned.root)
    if commit:
        export_workspace(workspace, commit, copy)
        init_repository(copy, with_ignored=True)
    else:
        _from_folder(workspace, copy)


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
    # Also accept an older release's digest, which included files that the copy omits.
    is_current = source.is_dir() and folder_digest(source, pinned) == copied
    return is_current and folder_digest(source, pinned, as_in_0_1=True) == pinned.digest
