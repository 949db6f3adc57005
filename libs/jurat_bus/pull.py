"""Pulls messages from NATS consumers, and reads streams in order."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from itertools import count
from uuid import uuid4

from nats.aio.msg import Msg
from nats.errors import Error
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy
from pydantic_core import to_json

from jurat_bus.stream import Message, Stream, cancellable
from jurat_bus.subjects import in_project

_MAX_REQUEST_BYTES = 16 * 1024 * 1024
_NORMAL_ENDS_OF_A_REQUEST = ("Request Timeout", "Message Size Exceeds MaxBytes")


class Interrupted(Exception):
    """The consumer is gone or the server is silent. Messages may have been lost on the way."""


def as_message(raw: Msg) -> Message:
    return Message(raw.metadata.sequence.stream, raw.subject, raw.data)


class Pull:
    """Keeps one pull request open, and collects its messages. nats-py's `fetch` starts two tasks for each message."""

    def __init__(self, stream: Stream, consumer: str) -> None:
        self._client = stream.client
        self._subject = f"$JS.API.CONSUMER.MSG.NEXT.{stream.name}.{consumer}"
        self.inbox = stream.client.new_inbox()
        self.arrived: list[Msg] = []
        self._outstanding = 0
        self._failed = False
        self._changed = asyncio.Event()

    async def receive(self, message: Msg) -> None:
        """Collect a message, or note the status with which the server ends the request."""
        if message.subject != self.inbox:
            self.arrived.append(message)
            self._outstanding = max(0, self._outstanding - 1)
        elif (status := (message.headers or {}).get("Description")) != "Batch Completed":
            self._outstanding = 0
            self._failed = status not in _NORMAL_ENDS_OF_A_REQUEST
        self._changed.set()

    async def fetch(self, most: int, seconds: float = 1) -> list[Msg]:
        """Return the messages that have arrived. If there are none, wait up to `seconds` for the first."""
        if not self.arrived and not self._failed:
            self._changed.clear()
            try:
                async with asyncio.timeout(seconds + 2):
                    if not self._outstanding:
                        self._outstanding = most
                        request = {"batch": most, "max_bytes": _MAX_REQUEST_BYTES, "expires": int(seconds * 1e9)}
                        with cancellable():
                            await self._client.publish(self._subject, to_json(request), reply=self.inbox)
                    await self._changed.wait()
            except (TimeoutError, Error):
                self._failed = True
        if self._failed and not self.arrived:
            self._failed, self._outstanding = False, 0
            raise Interrupted
        batch, self.arrived = self.arrived, []
        return batch


@asynccontextmanager
async def pulling(stream: Stream, consumer: str) -> AsyncIterator[Pull]:
    pull = Pull(stream, consumer)
    subscription = await stream.client.subscribe(pull.inbox, cb=pull.receive)
    try:
        yield pull
    finally:
        with suppress(Error):
            await subscription.unsubscribe()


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
    received = empty_fetches = 0
    try:
        if not pending:
            yield [], True
        async with pulling(stream, name) as pull:
            while True:
                # The first batches are small, since many readers want only one page.
                fetched = await pull.fetch(min(2000, 200 + 2 * received))
                for raw in fetched:
                    received += 1
                    if raw.metadata.sequence.consumer != received:
                        raise Interrupted
                    pending = raw.metadata.num_pending
                empty_fetches = 0 if fetched else empty_fetches + 1
                if pending and empty_fetches > 1:
                    raise Interrupted  # The pending messages were lost, or have been erased.
                yield [as_message(raw) for raw in fetched], not pending
    finally:
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(0.2):  # If this fails, the server drops the idle consumer itself.
                await stream.js.delete_consumer(stream.name, name)


async def _create_reader(stream: Stream, patterns: list[str], after: int) -> tuple[str, int]:
    """Create a temporary consumer, and return its name and how many messages are pending.

    Each try takes a new name, since a cluster may place a consumer on a server that has just died.
    """
    for tries in count(2):
        config = ConsumerConfig(
            name=uuid4().hex,
            filter_subjects=[in_project(stream.project, pattern) for pattern in patterns],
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
