"""Reads stored messages without decoding each one."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from jurat_bus.log import Log, Stored
from jurat_bus.pull import batches
from jurat_bus.stream import Message, Stream
from jurat_bus.subjects import in_all_projects


async def one_by_one(stream: Stream, pattern: str, after: int = 0) -> AsyncIterator[Message]:
    """Yield the matching messages stored so far, without a consumer."""
    while message := await stream.next(pattern, after):
        yield message
        after = message.sequence


async def follow_states(log: Log, pattern: str) -> AsyncGenerator[Stored, None]:
    """Yield the latest event of each matching subject in all projects, now and whenever it changes."""
    latest: dict[str, Message] = {}
    async with aclosing(batches(log.stream, in_all_projects([pattern]), 0)) as following:
        async for messages, at_end in following:
            latest |= {message.subject: message for message in messages}
            while at_end and latest:
                yield await log.decode_any(latest.popitem()[1], records=False)
