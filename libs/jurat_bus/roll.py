"""Asking which replicas are there right now. That is no fact for the log: it ends with the process."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.log import Log
from jurat_domain.waiting import Presence

_ROLL = "jurat.roll"
_ANSWER_WITHIN = 0.25


@asynccontextmanager
async def _listening(log: Log, subject: str, hear: Callable[[Msg], Awaitable[None]]) -> AsyncIterator[None]:
    subscription = await log.stream.client.subscribe(subject, cb=hear)
    try:
        yield
    finally:
        with suppress(Error):
            await subscription.unsubscribe()


def present(log: Log, report: Callable[[], Presence]) -> AbstractAsyncContextManager[None]:
    async def answer(call: Msg) -> None:
        await call.respond(report().model_dump_json().encode())

    return _listening(log, _ROLL, answer)


async def call_roll(log: Log) -> list[Presence]:
    inbox, answers = log.stream.client.new_inbox(), []

    async def hear(answer: Msg) -> None:
        if answer.data:
            answers.append(Presence.model_validate_json(answer.data, extra="ignore"))

    async with _listening(log, inbox, hear):
        await log.stream.client.publish(_ROLL, reply=inbox)
        await asyncio.sleep(_ANSWER_WITHIN)
    return answers
