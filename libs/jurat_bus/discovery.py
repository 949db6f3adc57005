"""Finds the replicas that are running now."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from nats.aio.msg import Msg

from jurat_bus.listening import listening
from jurat_bus.log import Log, now
from jurat_domain.waiting import Presence, Wait
from jurat_telemetry import metrics

DISCOVERY = "jurat.roll"
_COLLECT_SECONDS = 0.25


def serving(log: Log, queue: str, waits: Callable[[], dict[str, Wait]] = dict) -> AbstractAsyncContextManager[None]:
    """Answer `discover_replicas` with the queue's name and `waits()`, and start its error counter at zero."""

    async def answer(request: Msg) -> None:
        storage = Wait(what="outage", since=now(), detail=log.space.cause) if log.space.is_lacking else None
        await request.respond(Presence(service=queue, waits=waits(), storage=storage).model_dump_json().encode())

    if metrics.meters:
        metrics.meters.work_errors.labels(queue)
    return listening(log, DISCOVERY, answer)


async def discover_replicas(log: Log) -> list[Presence]:
    inbox = log.stream.client.new_inbox()
    answers = []

    async def collect(answer: Msg) -> None:
        if answer.data:
            answers.append(Presence.model_validate_json(answer.data, extra="ignore"))

    async with listening(log, inbox, collect):
        await log.stream.client.publish(DISCOVERY, reply=inbox)
        await asyncio.sleep(_COLLECT_SECONDS)
    return answers
