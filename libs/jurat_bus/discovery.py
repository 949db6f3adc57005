"""Asking which replicas are there right now. That is no fact for the log: it ends with the process."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from nats.aio.msg import Msg

from jurat_bus.listening import listening
from jurat_bus.log import Log
from jurat_domain.waiting import Presence

DISCOVERY = "jurat.roll"
_ANSWER_WITHIN = 0.25


def present(log: Log, report: Callable[[], Presence]) -> AbstractAsyncContextManager[None]:
    async def answer(call: Msg) -> None:
        await call.respond(report().model_dump_json().encode())

    return listening(log, DISCOVERY, answer)


async def discover_replicas(log: Log) -> list[Presence]:
    inbox, answers = log.stream.client.new_inbox(), []

    async def hear(answer: Msg) -> None:
        if answer.data:
            answers.append(Presence.model_validate_json(answer.data, extra="ignore"))

    async with listening(log, inbox, hear):
        await log.stream.client.publish(DISCOVERY, reply=inbox)
        await asyncio.sleep(_ANSWER_WITHIN)
    return answers
