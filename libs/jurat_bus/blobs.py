"""Stores payloads too large for one message, in chunks. `owner` is the subject of the payload's event."""

import asyncio

from jurat_bus import subjects
from jurat_bus.stream import Stream

CHUNK = 512 * 1024


def blob_subject(owner: str, dataref: str) -> str:
    """Name a blob. A chunk's subject adds its number to this."""
    return f"{subjects.under(subjects.BLOBS, owner)}.{dataref.removeprefix('sha256:')}"


class Blobs:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._limit = asyncio.Semaphore(16)

    async def put(self, owner: str, dataref: str, content: bytes) -> None:
        """The last chunk is short, or empty, to mark the end."""
        for chunk in range(len(content) // CHUNK + 1):
            async with self._limit:
                part = content[chunk * CHUNK : (chunk + 1) * CHUNK]
                await self.stream.write(f"{blob_subject(owner, dataref)}.{chunk}", part, after=0)

    async def erase(self, owner_pattern: str, dataref: str = "*") -> None:
        """Overwrite and delete the payloads of the matching subjects."""
        while chunk := await self.stream.next(f"{blob_subject(owner_pattern, dataref)}.*", 0):
            await self.stream.delete(chunk.sequence, overwrite=True)

    async def get(self, owner: str, dataref: str) -> bytes:
        parts: list[bytes] = []
        while not parts or len(parts[-1]) >= CHUNK:
            async with self._limit:
                message = await self.stream.last(f"{blob_subject(owner, dataref)}.{len(parts)}")
            if message is None:
                raise ValueError(f"the payload {dataref} is missing")
            parts.append(message.body)
        return b"".join(parts)
