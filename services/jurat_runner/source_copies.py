"""Keeps one read-only copy of the sources that were sent for each agent version or check."""

import asyncio
from collections import defaultdict
from pathlib import Path

from jurat_domain.versions import Sources
from jurat_runner.attempt import Ended, Shared
from jurat_runner.eviction import Eviction
from jurat_runner.unpacking import Unpacker, kept_folder, place_in

_Key = tuple[str, str, str | None]


class SourceCopies:
    def __init__(self) -> None:
        self._locks: defaultdict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._copies: dict[_Key, tuple[Path, set[str]]] = {}
        """Each copy, and the sources that were withheld from it."""

    async def of(self, shared: Shared, pinned: Sources) -> Sources:
        """Return the sources as this runner has them: in its copy if they were sent, or else where they were pinned."""
        if not pinned.bundle:
            return pinned
        async with self._locks[key := _key(shared, pinned)]:
            if key not in self._copies or not self._copies[key][0].is_dir():
                self._copies[key] = await _make_copy(shared, pinned.bundle, pinned.root)
            copy, withheld = self._copies[key]
            shared.singleton(Eviction).note_use(copy)
        files = {name: digest for name, digest in pinned.files.items() if name not in withheld}
        return pinned.model_copy(update={"root": str(place_in(copy, pinned.root)), "files": files})

    def spoiled(self, shared: Shared, pinned: Sources, name: str) -> Ended:
        """Give up a copy in which `name` has changed, so that the next attempt gets a new one. Return the error."""
        if name.startswith("/"):
            return Ended("error", f"this runner does not have {name} as it was pinned", final=True)
        self._copies.pop(_key(shared, pinned), None)
        return Ended("error", f"a program changed {name} in the runner's copy of the sources, which is only to read")


def copy_around(sources: Sources | None, runner_folder: Path) -> Path | None:
    """Return the top of the copy that holds the sources, if they were sent. It holds nothing else."""
    if not sources or not sources.bundle:
        return None
    return next((folder for folder in Path(sources.root, "any").parents if folder.parent == runner_folder), None)


def require_seen(root: str) -> None:
    """Raise if the runner lacks a project's folder, whose files were not sent."""
    if not Path(root).is_dir():
        cause = f"this runner has no folder {root}. The API saw it, so its files were not sent"
        advice = "Apply the project again if it has moved. Otherwise show the folder to the runners too, or to neither"
        raise Ended("error", f"{cause}. {advice}", halts=True)


def _key(shared: Shared, pinned: Sources) -> _Key:
    return shared.log.project, pinned.root, pinned.bundle


async def _make_copy(shared: Shared, name: str, root: str) -> tuple[Path, set[str]]:
    async with kept_folder(shared.reaper, "sources-") as copy:
        bundle = await shared.singleton(Unpacker).unpack(shared, name, copy, root, mode=0o444)
    return copy, set(bundle.withheld)
