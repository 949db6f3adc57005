"""Reading messages as they are stored, for those who need few of them decoded, or none."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

from jurat_bus.log import Log, Stored
from jurat_bus.pull import batches
from jurat_bus.stream import Message, Stream


async def one_by_one(stream: Stream, pattern: str, after: int = 0) -> AsyncIterator[Message]:
    """Up to the present end. It needs no consumer."""
    while message := await stream.next(pattern, after):
        yield message
        after = message.sequence


async def follow_states(log: Log, pattern: str) -> AsyncGenerator[Stored, None]:
    """For subjects whose every event holds the whole state: the last of each, now and whenever there is a newer."""
    news: dict[str, Message] = {}
    async with aclosing(batches(log.stream, [pattern], 0)) as following:
        async for messages, at_end in following:
            news |= {message.subject: message for message in messages}
            while at_end and news:
                yield await log.decode_any(news.popitem()[1], records=False)
