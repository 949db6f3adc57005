"""Hands queued runs to the external agents that ask for them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from weakref import WeakKeyDictionary

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus import queues, subjects
from jurat_bus.deliveries import RetryLater, answer, read_delivery
from jurat_bus.envelope import NewerEvent
from jurat_bus.listening import answer_requests
from jurat_bus.log import Log
from jurat_bus.pull import Interrupted, Subscription, fetch
from jurat_domain.events import Event

_WAIT_SECONDS = 0.2
"""A NATS client that has stopped waiting would lose the run, and some wait only half a second."""
_subscriptions: WeakKeyDictionary[Log, dict[str, Subscription]] = WeakKeyDictionary()
"""By agent. They stay open, so that a run which arrives just after one request goes to the next."""


@asynccontextmanager
async def next_offer(log: Log, agent: str) -> AsyncIterator[Event | None]:
    """Give the agent's next queued run, or None after a moment. It leaves the queue only if the block ends well."""
    if (raw := await _next_message(log, agent)) is None:
        yield None
        return
    try:
        event = (await read_delivery(log, raw)).event
    except NewerEvent as newer:
        await answer(raw, newer)
        yield None
        return
    try:
        yield event
    except BaseException:
        await answer(raw, RetryLater(0))
        raise
    await answer(raw, None)


async def _next_message(log: Log, agent: str) -> Msg | None:
    queue = queues.of_external_agent(agent)
    subscriptions = _subscriptions.setdefault(log, {})
    if agent not in subscriptions:
        subscriptions[agent] = await log.stream.js.pull_subscribe_bind(queue.name, log.stream.name)
        await queue.create(log)
    try:
        return next(iter(await fetch(subscriptions[agent], 1, _WAIT_SECONDS)), None)
    except Interrupted:
        await queue.create(log)
        return None


async def answer_takes(log: Log, take: Callable[[str], Awaitable[bytes]]) -> None:
    """Answer each request for a run with what `take` gives for its agent, until cancelled."""

    async def respond(request: Msg) -> None:
        reply = await take(subjects.last_id(request.subject))
        with suppress(Error):
            await request.respond(reply)

    await answer_requests(log, f"{subjects.TAKE}.*", respond)
