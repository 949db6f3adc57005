"""The queue of each external agent, and the requests that take from it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from weakref import WeakKeyDictionary

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus import subjects
from jurat_bus.listening import answer_requests
from jurat_bus.log import Log
from jurat_bus.pull import Interrupted, create_queue, delivery, pulling
from jurat_bus.stream import Message
from jurat_domain.events import Event

_HOLD = 0.2
"""Seconds. A NATS client that has stopped waiting would lose the run, and some wait only half a second."""
_made: WeakKeyDictionary[Log, set[str]] = WeakKeyDictionary()
"""The queues that are known to exist. Making sure of one takes longer than all the rest of a take."""


@asynccontextmanager
async def next_offer(log: Log, agent: str) -> AsyncIterator[Event | None]:
    """None after a moment. An offer leaves the queue only if the block ends well."""
    offered = subjects.offered("*", agent)
    name = f"external-{offered.rpartition('.')[2]}"
    if name not in (made := _made.setdefault(log, set())):
        await create_queue(log.stream, name, [offered], log.ack_wait)
        made.add(name)
    try:
        async with pulling(log.stream, name) as pull:
            messages = await pull.fetch(1, _HOLD)
    except Interrupted:
        made.discard(name)
        messages = []
    if not messages:
        yield None
        return
    (message,) = messages
    answer: Callable[[], Awaitable[None]] = message.nak
    try:
        yield (await log.decode(Message(delivery(message)[1], message.subject, message.data), records=False)).event
        answer = message.ack
    finally:
        await answer()


async def answer_takes(log: Log, take: Callable[[str], Awaitable[bytes]]) -> None:
    """Answer each request for a run with what `take` gives for its agent, until cancelled."""

    async def answer(request: Msg) -> None:
        reply = await take(subjects.last_id(request.subject))
        with suppress(Error):
            await request.respond(reply)

    await answer_requests(log, f"{subjects.TAKE}.*", answer)
