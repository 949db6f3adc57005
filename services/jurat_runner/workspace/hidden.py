"""Makes the files that an attempt starts with: a snapshot without its hidden paths."""

import asyncio
import os
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from jurat_domain.base import digest
from jurat_domain.refusals import Refusal
from jurat_domain.workspace import Workspace
from jurat_formats.repositories import init_repository
from jurat_runner.attempt import Ended


class VisibleSnapshots:
    def __init__(self) -> None:
        self._locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, snapshot: Path, workspace: Workspace) -> Path:
        if not workspace.hidden:
            return snapshot
        visible = snapshot.with_name(f"{snapshot.name}-{digest([*sorted(workspace.hidden)])}")
        async with self._locks[visible]:
            if not visible.exists():
                await asyncio.to_thread(_make, snapshot, workspace, visible)
        return visible


def _make(snapshot: Path, workspace: Workspace, visible: Path) -> None:
    for name in workspace.hidden:
        if not os.path.lexists(snapshot / name) or os.path.realpath(snapshot / name) != str(snapshot.resolve() / name):
            cause = f"the hidden path '{name}' is not a file or folder of {workspace.path or workspace.git}"
            raise Ended("error", cause, final=True)
    left_out = {snapshot / name for name in (".git", *workspace.hidden)}

    def ignored(folder: str, names: list[str]) -> list[str]:
        # A repository may hold the bytecode of a hidden file.
        return [name for name in names if Path(folder, name) in left_out or name == "__pycache__"]

    with TemporaryDirectory(dir=snapshot.parent) as scratch:
        copy = Path(scratch, "copy")
        try:
            shutil.copytree(snapshot, copy, symlinks=True, ignore=ignored)
            if (snapshot / ".git").exists():
                init_repository(copy, with_ignored=bool(workspace.git))
        except (Refusal, OSError) as fault:
            raise Ended("error", f"the workspace cannot be made: {fault}") from None
        # A cancelled attempt's thread may have made it meanwhile.
        if not visible.exists():
            copy.rename(visible)


def places_to_cover(workspace: Workspace) -> list[Path]:
    """List where a sandboxed program could find the hidden paths: in the project, as bytecode, and in git's history."""
    originals = [Path(path).resolve() for path in workspace.hidden_originals()]
    places = {*originals, *(path.with_name("__pycache__") for path in originals)}
    places.update(folder / ".git" for path in originals for folder in path.parents)
    if originals and all(Path(workspace.location, name).exists() for name in ("HEAD", "objects")):
        places.add(Path(workspace.location).resolve())  # A bare repository.
    existing = {place for place in places if os.path.exists(place)}  # noqa: PTH110
    return sorted(place for place in existing if existing.isdisjoint(place.parents))
