"""Writes the files of a bundle to the runner's disk."""

import asyncio
import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from cachetools import LRUCache

from jurat_bus.file_store import FileStore
from jurat_bus.log import Log
from jurat_commands import bundles
from jurat_domain.bundles import Bundle, in_batches
from jurat_domain.limits import MAX_ENTRIES
from jurat_runner.attempt import Ended, Shared
from jurat_runner.eviction import Eviction
from jurat_runner.processes import Reaper

_BLOCK_BYTES = 4096
_LOST = "the log has lost files that were sent with the project: run `jurat doctor`, and apply the project again"


def place_in(copy: Path, root: str, name: str = ".") -> Path:
    """Give a path from `root` its place in `copy`, which stands for `/`. So no number of `..` leads out of it."""
    return copy / os.path.normpath(f"/{root}/{name}").lstrip("/")


@asynccontextmanager
async def kept_folder(reaper: Reaper, prefix: str) -> AsyncIterator[Path]:
    """Yield a new folder to fill. It is removed if filling it fails."""
    folder = Path(mkdtemp(prefix=prefix, dir=reaper.folder()))
    try:
        yield folder
    except BaseException:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
        raise


class Unpacker:
    """Remembers where it wrote each content, so that a new version fetches only the files that have changed."""

    def __init__(self) -> None:
        self._written: LRUCache[tuple[str, str], str] = LRUCache(2 * MAX_ENTRIES)

    async def unpack(self, shared: Shared, name: str, copy: Path, root: str = "/", mode: int = 0o644) -> Bundle:
        """Write a bundle into the empty folder `copy`. `mode` is that of the files that are not executable."""
        log = shared.log
        if (bundle := await bundles.find(log, name)) is None:
            raise Ended("error", _LOST, halts=True)
        try:
            places = await asyncio.to_thread(_make_folders, bundle, copy, root)
            names = defaultdict(list)
            for path, file in bundle.files.items():
                names[file.digest].append(path)
            for digests in in_batches(bundle.sizes):
                contents = await self._contents(log, digests)
                paths = [path for digest in digests for path in names[digest]]
                await asyncio.to_thread(_write_files, bundle, {path: places[path] for path in paths}, contents, mode)
                self._written.update({(log.project, digest): str(places[names[digest][0]]) for digest in digests})
            # Links come last, so that nothing is written through one.
            await asyncio.to_thread(_make_links, bundle, copy, root)
        except OSError as error:
            raise Ended("error", f"the project's files cannot be unpacked: {error}") from None
        size = sum(file.size for file in bundle.files.values()) + _BLOCK_BYTES * len(bundle.paths)
        await shared.singleton(Eviction).add(copy, size)
        return bundle

    async def _contents(self, log: Log, digests: list[str]) -> dict[str, bytes]:
        earlier = [(digest, path) for digest in digests if (path := self._written.get((log.project, digest)))]
        contents = await asyncio.to_thread(_read_unchanged, earlier)
        try:
            return contents | await FileStore(log.blobs).get(digest for digest in digests if digest not in contents)
        except ValueError as error:
            raise Ended("error", f"{_LOST} ({error})", halts=True) from None


def _make_folders(bundle: Bundle, copy: Path, root: str) -> dict[str, Path]:
    """Make the folders, and return the place of each path."""
    places = {name: place_in(copy, root, name) for name in bundle.paths}
    parents = {places[name].parent for name in (*bundle.files, *bundle.links)}
    for folder in {place_in(copy, root), *parents, *(places[name] for name in bundle.folders)}:
        folder.mkdir(parents=True, exist_ok=True)
    return places


def _read_unchanged(paths: Iterable[tuple[str, str]]) -> dict[str, bytes]:
    contents = {}
    for digest, path in paths:
        with suppress(OSError):
            if hashlib.sha256(content := Path(path).read_bytes()).hexdigest() == digest:
                contents[digest] = content
    return contents


def _write_files(bundle: Bundle, places: Mapping[str, Path], contents: Mapping[str, bytes], mode: int) -> None:
    for name, place in places.items():
        file = bundle.files[name]
        place.unlink(missing_ok=True)  # Two names, such as `a` and `../project/a`, may be one file.
        place.write_bytes(contents[file.digest])
        place.chmod(mode | 0o111 if file.executable else mode)


def _make_links(bundle: Bundle, copy: Path, root: str) -> None:
    for name, target in bundle.links.items():
        link = place_in(copy, root, name)
        link.symlink_to(os.path.relpath(place_in(copy, root, target), link.parent))
