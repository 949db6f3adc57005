"""Hands queued runs to the external agents that ask for them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from weakref import WeakKeyDictionary

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus import queues, subjects
from jurat_bus.deliveries import RetryLater, ack_or_retry, read_delivery
from jurat_bus.envelope import NewerEvent
from jurat_bus.listening import answer_requests
from jurat_bus.log import Log
from jurat_bus.pull import Interrupted, pulling
from jurat_domain.events import Event

_WAIT_SECONDS = 0.2
"""Keep this short: some clients time out after 0.5 s, and a run sent after that is lost."""
_created: WeakKeyDictionary[Log, set[str]] = WeakKeyDictionary()
"""The agents whose queue exists. Creating one takes longer than all the rest of a take."""


@asynccontextmanager
async def next_offer(log: Log, agent: str) -> AsyncIterator[Event | None]:
    """Yield the agent's next queued run, or None after a short wait. If the block raises, requeue the run."""
    if (raw := await _next_message(log, agent)) is None:
        yield None
        return
    try:
        event = (await read_delivery(log, raw)).event
    except NewerEvent as newer:
        await ack_or_retry(raw, newer)
        yield None
        return
    try:
        yield event
    except BaseException:
        await ack_or_retry(raw, RetryLater(0))
        raise
    await ack_or_retry(raw, None)


async def _next_message(log: Log, agent: str) -> Msg | None:
    queue = queues.of_external_agent(log.project, agent)
    created = _created.setdefault(log, set())
    if agent not in created:
        await queue.create(log)
        created.add(agent)
    try:
        async with pulling(log.stream, queue.name) as pull:
            return next(iter(await pull.fetch(1, _WAIT_SECONDS)), None)
    except Interrupted:
        created.discard(agent)
        return None


async def answer_takes(log: Log, take: Callable[[Log, str], Awaitable[bytes]]) -> None:
    async def respond(request: Msg) -> None:
        reply = await take(log.of(subjects.project_of(request.subject)), subjects.last_id(request.subject))
        with suppress(Error):
            await request.respond(reply)

    await answer_requests(log, f"{subjects.TAKE}.>", respond)
