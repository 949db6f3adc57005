"""Plain NATS messages, which no stream stores."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.log import Log


@asynccontextmanager
async def listening(
    log: Log, subject: str, hear: Callable[[Msg], Awaitable[None]], queue: str = ""
) -> AsyncIterator[None]:
    subscription = await log.stream.client.subscribe(subject, queue, hear)
    try:
        yield
    finally:
        with suppress(Error):
            await subscription.unsubscribe()


async def answer_requests(log: Log, subject: str, answer: Callable[[Msg], Coroutine[None, None, None]]) -> None:
    """Side by side, until cancelled. Each request goes to one replica of the importer."""

    async def receive(request: Msg) -> None:
        if request.reply:
            group.create_task(answer(request))

    async with asyncio.TaskGroup() as group, listening(log, subject, receive, queue="importer"):
        await asyncio.Future()
