"""Payloads too large for one message: chunks that are written once, under their event's subject and a digest."""

import asyncio
from itertools import count

from jurat_bus import subjects
from jurat_bus.stream import Stream

CHUNK = 512 * 1024


def _subject(owner: str, dataref: str, chunk: int) -> str:
    return f"{subjects.BLOBS}{owner.removeprefix(subjects.EVENTS)}.{dataref.removeprefix('sha256:')}.{chunk}"


class Blobs:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._turns = asyncio.Semaphore(16)

    async def put(self, owner: str, dataref: str, content: bytes) -> None:
        """The last chunk is a short one, empty if need be. That is how a reader knows the end."""
        for chunk in range(len(content) // CHUNK + 1):
            async with self._turns:
                part = content[chunk * CHUNK : (chunk + 1) * CHUNK]
                await self.stream.write(_subject(owner, dataref, chunk), part, after=0)

    async def erase(self, owners: str) -> None:
        """Those of every subject that starts with this pattern."""
        await self.stream.erase(f"{subjects.BLOBS}{owners.removeprefix(subjects.EVENTS)}.>")

    async def get(self, owner: str, dataref: str) -> bytes:
        parts: list[bytes] = []
        for chunk in count():
            async with self._turns:
                message = await self.stream.last(_subject(owner, dataref, chunk))
            if message is None:
                raise ValueError(f"the payload {dataref} is missing")
            parts.append(message.body)
            if len(message.body) < CHUNK:
                break
        return b"".join(parts)
