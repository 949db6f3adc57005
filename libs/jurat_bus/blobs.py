"""Stores payloads too large for one message, in chunks. `owner` is the subject of the payload's event."""

import asyncio

from jurat_bus import subjects
from jurat_bus.stream import Stream

CHUNK = 512 * 1024
_READ_AHEAD = 4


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
        """Read the first chunk alone, since it is mostly the only one, and then several at a time."""
        blob = blob_subject(owner, dataref)
        parts: list[bytes] = []
        while True:
            numbers = range(len(parts), len(parts) + (_READ_AHEAD if parts else 1))
            for part in await asyncio.gather(*(self._chunk(blob, number) for number in numbers)):
                if part is None:
                    raise ValueError(f"the payload {dataref} is missing")
                parts.append(part)
                if len(part) < CHUNK:
                    return b"".join(parts)

    async def _chunk(self, blob: str, number: int) -> bytes | None:
        async with self._limit:
            message = await self.stream.last(f"{blob}.{number}")
        return message.body if message else None
