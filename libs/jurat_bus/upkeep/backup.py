"""Copying the log while services go on working. The order of the steps is what makes the copy consistent."""

import asyncio
from contextlib import aclosing, suppress
from functools import partial
from typing import BinaryIO

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_bus.pull import Interrupted, in_order
from jurat_bus.stream import Message, Stream
from jurat_bus.upkeep.archive import Contents, Kind, Put, writing
from jurat_bus.upkeep.inspection import consumers, last_sequence, stream_facts
from jurat_domain.refusals import Conflict, NotFound


async def back_up(log: Log, file: BinaryIO) -> Contents:
    if (facts := await stream_facts(log.stream)) is None:
        raise NotFound("there is no log to back up: check JURAT_HOME and JURAT_NATS_URL")
    if facts.restoring:
        raise Conflict("the log is half restored: finish that with `jurat restore`")
    with writing(file, contents := Contents()) as put:
        # These two come first: whatever is done or has left the inbox by then has its effects in the log.
        await _copy_queues(log, put)
        await _copy_inbox(log, put)
        events = blobs = 0
        while True:
            events = await _copy(log.stream, events, Kind.EVENT, put)
            # A blob is written ahead of its event.
            blobs = await _copy(log.blobs.stream, blobs, Kind.BLOB, put)
            # A deletion meanwhile has erased some of what was to be copied, so its tombstone must be in the copy.
            if await log.stream.next(subjects.execution("*", "deleted"), events) is None:
                break
        put(Kind.REACH, Message(events, "", b""))
    return contents


async def _copy_queues(log: Log, put: Put) -> None:
    """A webhook's queue is left out: the log says where it starts, and what it has delivered."""
    for queue in await consumers(log.stream):
        config = queue["config"]
        if config.get("durable_name") and config["deliver_policy"] == "all" and config.get("filter_subjects"):
            filters = " ".join(config["filter_subjects"]).encode()
            put(Kind.QUEUE, Message(queue["ack_floor"]["stream_seq"], queue["name"], filters))


async def _copy_inbox(log: Log, put: Put) -> None:
    """One by one, since a work queue allows no second consumer."""
    after, end = 0, await last_sequence(log.inbox)
    while after < end and (message := await log.inbox.next(">", after)):
        put(Kind.INBOX, message)
        after = message.sequence


async def _copy(stream: Stream, after: int, kind: Kind, put: Put) -> int:
    """Up to the present end, which it returns."""
    end, keep = await last_sequence(stream), partial(put, kind)
    while after < end:
        with suppress(Interrupted):
            async with aclosing(in_order(stream, [">"], after)) as batches:
                async for messages, at_end in batches:
                    for message in messages:
                        if message.sequence > end:
                            return end
                        keep(message)
                        after = message.sequence
                    if at_end or after == end:
                        return end
        await asyncio.sleep(0.1)
    return end
