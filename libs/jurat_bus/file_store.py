"""Stores the files of bundles as blobs, each once in a project, by its SHA-256."""

import asyncio
import hashlib
from collections.abc import Iterable, Mapping

from jurat_bus import subjects
from jurat_bus.blobs import CHUNK, Blobs, blob_subject

OWNERS = f"{subjects.EVENTS}.files.*"


def owner_of(digest: str) -> str:
    """Spread the files over 256 owners, so that a few can be looked for without listing them all."""
    return OWNERS.replace("*", digest[:2])


class FileStore:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    async def put(self, contents: Mapping[str, bytes]) -> None:
        """Store each content under its digest, which the caller has checked."""
        await asyncio.gather(*(self._blobs.put(owner_of(digest), digest, contents[digest]) for digest in contents))

    async def get(self, digests: Iterable[str]) -> dict[str, bytes]:
        """Raise ValueError if a file is missing or damaged."""
        return dict(await asyncio.gather(*map(self._checked, digests)))

    async def _checked(self, digest: str) -> tuple[str, bytes]:
        content = await self._blobs.get(owner_of(digest), digest)
        if hashlib.sha256(content).hexdigest() != digest:
            raise ValueError(f"the payload {digest} is damaged")
        return digest, content

    async def missing(self, sizes: Mapping[str, int]) -> list[str]:
        """List the digests of the files that are not stored whole. It reads no content."""
        stream = self._blobs.stream
        stored: set[str] = set()
        for owner in set(map(owner_of, sizes)):
            stored |= await stream.subjects(f"{blob_subject(owner, '*')}.*")

        def is_whole(digest: str) -> bool:
            blob = subjects.in_project(stream.project, blob_subject(owner_of(digest), digest))
            return all(f"{blob}.{chunk}" in stored for chunk in range(sizes[digest] // CHUNK + 1))

        return [digest for digest in sizes if not is_whole(digest)]
