"""Groups concurrent writes, so that they share one sync of the disk."""

import asyncio
from typing import Any, NamedTuple
from uuid import uuid4

from nats.errors import Error
from pydantic_core import from_json

from jurat_bus.stream import Stream, cancellable, expect_last

_MIN_BATCH = 12
"""Smaller groups go as single writes, which cost the server less than setting up a batch."""
_MAX_BATCH = 500
_MAX_GROUPED_BYTES = 32 * 1024
"""Larger messages go alone, since the server writes a batch to disk twice."""


class _Write(NamedTuple):
    subject: str
    body: bytes
    after: int


class GroupCommit:
    """Commits one group at a time, while the next one fills."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._lock = asyncio.Lock()
        self._filling: tuple[list[_Write], asyncio.Task[list[bool]]] | None = None

    async def write(self, subject: str, body: bytes, after: int) -> bool:
        """Write like `Stream.write`, but in a group. If the group does not confirm the write, resend it alone."""
        if len(body) < _MAX_GROUPED_BYTES:
            if self._filling is None or len(self._filling[0]) == _MAX_BATCH:
                fresh: list[_Write] = []
                self._filling = fresh, asyncio.create_task(self._commit(fresh))
            group, committed = self._filling
            place = len(group)
            group.append(_Write(subject, body, after))
            if (await asyncio.shield(committed))[place]:
                return True
        return await self._stream.write(subject, body, after)

    async def _commit(self, group: list[_Write]) -> list[bool]:
        async with self._lock:
            if self._filling and self._filling[0] is group:
                self._filling = None
            try:
                if len(group) >= _MIN_BATCH:
                    return [await self._as_batch(group)] * len(group)
                return [
                    "error" not in ack for ack in await asyncio.gather(*(self._request(each, {}) for each in group))
                ]
            except Error:
                return [False] * len(group)

    async def _as_batch(self, group: list[_Write]) -> bool:
        """Send an atomic batch, and return whether it was stored. One failed `after` check rejects every write."""
        batch = uuid4().hex[:16]
        for number, write in enumerate(group, 1):
            headers = {"Nats-Batch-Id": batch, "Nats-Batch-Sequence": str(number)}
            if number < len(group):
                await self._stream.client.publish(write.subject, write.body, headers=expect_last(write.after) | headers)
        return (await self._request(group[-1], headers | {"Nats-Batch-Commit": "1"})).get("count") == len(group)

    async def _request(self, write: _Write, headers: dict[str, str]) -> dict[str, Any]:
        with cancellable():
            answer = await self._stream.client.request(
                write.subject, write.body, timeout=1, headers=expect_last(write.after) | headers
            )
        ack: dict[str, Any] = from_json(answer.data)
        return ack
