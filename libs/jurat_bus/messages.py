"""Reading messages as they are stored, for those who need few of them decoded, or none."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress

from jurat_bus.log import Log, Stored
from jurat_bus.pull import Interrupted, in_order
from jurat_bus.stream import Message, Stream


async def one_by_one(stream: Stream, pattern: str, after: int = 0) -> AsyncIterator[Message]:
    """Up to the present end. It needs no consumer."""
    while message := await stream.next(pattern, after):
        yield message
        after = message.sequence


async def batches(stream: Stream, patterns: list[str], after: int) -> AsyncGenerator[tuple[list[Message], bool], None]:
    """In order and for ever, each with whether it reaches the present end."""
    while True:
        with suppress(Interrupted):
            async with aclosing(in_order(stream, patterns, after)) as unbroken:
                async for messages, at_end in unbroken:
                    after = messages[-1].sequence if messages else after
                    yield messages, at_end
        await asyncio.sleep(0.1)


async def follow_states(log: Log, pattern: str) -> AsyncGenerator[Stored, None]:
    """For subjects whose every event holds the whole state: the last of each, now and whenever there is a newer."""
    news: dict[str, Message] = {}
    async with aclosing(batches(log.stream, [pattern], 0)) as following:
        async for messages, at_end in following:
            news |= {message.subject: message for message in messages}
            while at_end and news:
                yield await log.decode(news.popitem()[1], records=False)
