"""A durable queue that starts at a point of the log, and whose handler says when an event should come again."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.log import Log, Stored
from jurat_bus.pull import SECOND, Interrupted, create_consumer, delivery, pulling
from jurat_bus.stream import Message
from jurat_bus.worker import Queue

Handler = Callable[[Stored], Awaitable[float | None]]
"""Returns the seconds until the event should come again, or None when it is done with."""

_BATCH = 32


async def work_off(log: Log, queue: Queue, after: int, handle: Handler, longest: float) -> None:
    """Until cancelled. A handler takes at most `longest` seconds. Waiting events take no room here."""

    async def work(message: Msg) -> None:
        delay: float | None = 0
        try:
            stored = await log.decode(Message(delivery(message)[1], message.subject, message.data), records=False)
            delay = await handle(stored)
        finally:
            with suppress(Error):
                await (message.ack() if delay is None else message.nak(delay))

    while True:
        await create_consumer(
            log.stream,
            queue.name,
            queue.subjects,
            durable_name=queue.name,
            deliver_policy="by_start_sequence",
            opt_start_seq=after + 1,
            ack_policy="explicit",
            ack_wait=int((2 * longest + log.ack_wait) * SECOND),  # An event may wait for the batch before its own.
            max_ack_pending=-1,
            max_deliver=-1,
        )
        with suppress(Interrupted):
            async with pulling(log.stream, queue.name) as pull:
                while True:
                    messages = await pull.fetch(_BATCH)
                    async with asyncio.TaskGroup() as group:
                        for message in messages:
                            group.create_task(work(message))
        await asyncio.sleep(0.1)


async def discard(log: Log, queue: Queue) -> None:
    """If the request is lost, the queue lies idle until the next one."""
    client = log.stream.client
    with suppress(Error):
        await client.publish(f"$JS.API.CONSUMER.DELETE.{log.stream.name}.{queue.name}", reply=client.new_inbox())
