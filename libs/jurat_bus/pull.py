"""Pulls messages from NATS consumers, and reads streams in order."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from itertools import count
from uuid import uuid4

from nats.aio.msg import Msg
from nats.errors import Error
from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy

from jurat_bus.stream import Message, Stream, cancellable

Subscription = JetStreamContext.PullSubscription

FETCH_LIMIT = 64
"""Messages in one request. Each may be 512 KiB, and the server drops a client that is 64 MiB behind."""
_BATCH_MESSAGES, _BATCH_BYTES = 2000, 16 * 1024 * 1024
_EMPTY_FETCHES_PER_CHECK = 2


class Interrupted(Exception):
    """The consumer is gone or the server is silent. Messages may have been lost on the way."""


def as_message(raw: Msg) -> Message:
    return Message(raw.metadata.sequence.stream, raw.subject, raw.data)


@asynccontextmanager
async def pulling(stream: Stream, consumer: str) -> AsyncIterator[Subscription]:
    subscription = await stream.js.pull_subscribe_bind(consumer, stream.name)
    try:
        yield subscription
    finally:
        with suppress(Error):
            await subscription.unsubscribe()


async def fetch(subscription: Subscription, most: int = FETCH_LIMIT, seconds: float = 1) -> list[Msg]:
    """Wait up to `seconds` for a message, and return it with any others that are ready, or [] on timeout."""
    try:
        with cancellable():
            return await subscription.fetch(min(most, FETCH_LIMIT), seconds)
    except TimeoutError:
        return []
    except Error:
        raise Interrupted from None


async def batches(stream: Stream, patterns: list[str], after: int) -> AsyncGenerator[tuple[list[Message], bool], None]:
    """Yield `(messages, at_end)` like `in_order`, but resume after each interruption."""
    while True:
        with suppress(Interrupted):
            async with aclosing(in_order(stream, patterns, after)) as unbroken:
                async for messages, at_end in unbroken:
                    after = messages[-1].sequence if messages else after
                    yield messages, at_end
        await asyncio.sleep(0.1)


async def in_order(stream: Stream, patterns: list[str], after: int) -> AsyncGenerator[tuple[list[Message], bool], None]:
    """Yield `(messages, at_end)` for ever; `at_end` means caught up. Raise Interrupted if a message is lost."""
    name, pending = await _create_reader(stream, patterns, after)
    batch: list[Message] = []
    received = quiet = size = 0
    try:
        if not pending:
            yield [], True
        async with pulling(stream, name) as subscription:
            while True:
                fetched = await fetch(subscription)
                for raw in fetched:
                    received += 1
                    if raw.metadata.sequence.consumer != received:
                        raise Interrupted
                    pending = raw.metadata.num_pending
                    size += len(raw.data)
                    batch.append(as_message(raw))
                quiet = 0 if fetched else quiet + 1
                if quiet and quiet % _EMPTY_FETCHES_PER_CHECK == 0:
                    await _require_all_received(stream, name, received, pending)
                # The first batches are small, since many readers want only one page.
                is_full = len(batch) >= min(_BATCH_MESSAGES, 200 + received // 2) or size >= _BATCH_BYTES
                if is_full or not pending or not fetched:
                    yield batch, not pending
                    batch, size = [], 0
    finally:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(0.2):  # If this fails, the server drops the idle consumer itself.
                await stream.js.delete_consumer(stream.name, name)


async def _require_all_received(stream: Stream, name: str, received: int, pending: int) -> None:
    try:
        with cancellable():
            info = await stream.js.consumer_info(stream.name, name, timeout=1)
    except Error:
        raise Interrupted from None
    if pending or (info.delivered and info.delivered.consumer_seq != received):
        raise Interrupted


async def _create_reader(stream: Stream, patterns: list[str], after: int) -> tuple[str, int]:
    """Create a temporary consumer, and return its name and how many messages are pending.

    Each try takes a new name, since a cluster may place a consumer on a server that has just died.
    """
    for tries in count(2):
        config = ConsumerConfig(
            name=uuid4().hex,
            filter_subjects=patterns,
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=after + 1,
            ack_policy=AckPolicy.NONE,
            mem_storage=True,
            num_replicas=1,
            inactive_threshold=30,
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(min(tries / 2, 10)):
                info = await stream.call(partial(stream.js.add_consumer, stream.name, config))
                assert info
                return info.name, info.num_pending or 0
    raise AssertionError
