"""Writes that wait at the same time share one sync of the disk. Alone, each would wait for a sync of its own."""

import asyncio
from typing import Any, NamedTuple
from uuid import uuid4

from nats.errors import Error
from pydantic_core import from_json

from jurat_bus.stream import Stream, cancellable, expecting

_WORTH_A_BATCH = 12
"""The server spends about as much on setting up a batch as on this many single writes."""
_MOST = 500
_LARGE = 32 * 1024
"""Bytes. The server writes a batch twice, so a large message goes alone."""


class _Write(NamedTuple):
    subject: str
    body: bytes
    after: int


class GroupCommit:
    """One group is under way at a time, and the next gathers meanwhile. So the slower the disk, the larger they are."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._turn = asyncio.Lock()
        self._gathering: tuple[list[_Write], asyncio.Task[list[bool]]] | None = None

    async def write(self, subject: str, body: bytes, after: int) -> bool:
        """As `Stream.write`. A group gets one try, and what is not surely stored then goes on alone."""
        if len(body) < _LARGE:
            if self._gathering is None or len(self._gathering[0]) == _MOST:
                fresh: list[_Write] = []
                self._gathering = fresh, asyncio.create_task(self._commit(fresh))
            (group, committed), place = self._gathering, len(self._gathering[0])
            group.append(_Write(subject, body, after))
            if (await asyncio.shield(committed))[place]:
                return True
        return await self._stream.write(subject, body, after)

    async def _commit(self, group: list[_Write]) -> list[bool]:
        async with self._turn:
            if self._gathering and self._gathering[0] is group:
                self._gathering = None
            try:
                if len(group) >= _WORTH_A_BATCH:
                    return [await self._as_batch(group)] * len(group)
                return ["error" not in ack for ack in await asyncio.gather(*(self._ask(each, {}) for each in group))]
            except Error:
                return [False] * len(group)

    async def _as_batch(self, group: list[_Write]) -> bool:
        """The server stores all of it or, if one has lost a race, none."""
        batch = uuid4().hex[:16]
        for number, write in enumerate(group, 1):
            headers = {"Nats-Batch-Id": batch, "Nats-Batch-Sequence": str(number)}
            if number < len(group):
                await self._stream.client.publish(write.subject, write.body, headers=expecting(write.after) | headers)
        return (await self._ask(group[-1], headers | {"Nats-Batch-Commit": "1"})).get("count") == len(group)

    async def _ask(self, write: _Write, headers: dict[str, str]) -> dict[str, Any]:
        with cancellable():
            answer = await self._stream.client.request(
                write.subject, write.body, timeout=1, headers=expecting(write.after) | headers
            )
        ack: dict[str, Any] = from_json(answer.data)
        return ack
