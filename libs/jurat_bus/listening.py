"""Receives plain NATS messages, which no stream stores."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.log import Log


@asynccontextmanager
async def listening(
    log: Log, subject: str, receive: Callable[[Msg], Awaitable[None]], queue: str = ""
) -> AsyncIterator[None]:
    subscription = await log.stream.client.subscribe(subject, queue, receive)
    try:
        yield
    finally:
        with suppress(Error):
            await subscription.unsubscribe()


async def answer_requests(log: Log, subject: str, answer: Callable[[Msg], Coroutine[None, None, None]]) -> None:
    """Answer requests concurrently until cancelled. NATS sends each request to only one importer replica."""

    async def receive(request: Msg) -> None:
        if request.reply:
            group.create_task(answer(request))

    async with asyncio.TaskGroup() as group, listening(log, subject, receive, queue="importer"):
        await asyncio.Future()
