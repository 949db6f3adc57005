"""Pulling from a consumer. Unlike nats-py's `fetch`, it hands over what has come without waiting for more."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import count
from typing import Any
from uuid import uuid4

from nats.aio.msg import Msg
from nats.errors import Error
from pydantic_core import to_json

from jurat_bus.stream import Message, Stream, cancellable

_BATCH_BYTES = 16 * 1024 * 1024
_REQUEST_IS_OVER = ("Request Timeout", "Message Size Exceeds MaxBytes")
SECOND = 1_000_000_000


class Interrupted(Exception):
    """The consumer is gone or the server is silent. Messages may have been lost on the way."""


class Pull:
    def __init__(self, stream: Stream, consumer: str) -> None:
        self._client = stream.client
        self._subject = f"$JS.API.CONSUMER.MSG.NEXT.{stream.name}.{consumer}"
        self.inbox = stream.client.new_inbox()
        self.arrived: list[Msg] = []
        self._asked = 0
        self._failed = False
        self._news = asyncio.Event()

    async def receive(self, message: Msg) -> None:
        if message.subject != self.inbox:
            self.arrived.append(message)
            self._asked = max(0, self._asked - 1)
        elif (status := (message.headers or {}).get("Description")) != "Batch Completed":
            self._asked = 0
            self._failed = status not in _REQUEST_IS_OVER
        self._news.set()

    async def fetch(self, most: int, seconds: float = 1) -> list[Msg]:
        """What has come of at most `most`. Empty after so many quiet seconds."""
        if not self.arrived and not self._failed:
            self._news.clear()
            try:
                async with asyncio.timeout(seconds + 2):
                    if not self._asked:
                        self._asked = most
                        request = {"batch": most, "max_bytes": _BATCH_BYTES, "expires": int(seconds * SECOND)}
                        with cancellable():
                            await self._client.publish(self._subject, to_json(request), reply=self.inbox)
                    await self._news.wait()
            except (TimeoutError, Error):
                self._failed = True
        if self._failed and not self.arrived:
            self._failed, self._asked = False, 0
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


async def create_consumer(stream: Stream, name: str, subjects: list[str], **config: Any) -> int:
    """Create it, or bring it up to date. Returns how many messages it has yet to deliver."""
    config = {"name": name, "filter_subjects": subjects, **config}
    info = await stream.api(f"CONSUMER.CREATE.{stream.name}.{name}", {"stream_name": stream.name, "config": config})
    assert info is not None
    return int(info["num_pending"])


async def create_queue(stream: Stream, name: str, subjects: list[str], ack_wait: float) -> None:
    """With no limit on deliveries: past one, the server would leave a message behind without a word."""
    limits = {"ack_wait": int(ack_wait * SECOND), "max_ack_pending": -1, "max_deliver": -1}
    await create_consumer(stream, name, subjects, durable_name=name, ack_policy="explicit", **limits)


def delivery(message: Msg) -> tuple[int, int, int, int]:
    """How often it was delivered, its sequence in the stream and in the consumer, and how many follow."""
    *_, times, sequence, position, _time, pending = message.reply.split(".")[:11]
    return int(times), int(sequence), int(position), int(pending)


async def _create_reader(stream: Stream, subjects: list[str], after: int) -> tuple[str, int]:
    """A cluster may place it on a server that has just died, and its name then stays there. So each try has its own."""
    start = {"deliver_policy": "by_start_sequence", "opt_start_seq": after + 1}
    fleeting = {"ack_policy": "none", "mem_storage": True, "num_replicas": 1, "inactive_threshold": 30 * SECOND}
    for tries in count(2):
        with suppress(TimeoutError):
            async with asyncio.timeout(min(tries / 2, 10)):
                name = uuid4().hex
                return name, await create_consumer(stream, name, subjects, **start, **fleeting)
    raise AssertionError


async def in_order(stream: Stream, subjects: list[str], after: int) -> AsyncGenerator[tuple[list[Message], bool], None]:
    """Batches of messages, each with whether the end is reached for now. Raises Interrupted at a gap."""
    name, pending = await _create_reader(stream, subjects, after)
    received, quiet = 0, 0
    try:
        if not pending:
            yield [], True
        async with pulling(stream, name) as pull:
            while True:
                batch = []
                # Few at first, as many readers want no more than a page.
                for message in await pull.fetch(min(2000, 200 + 2 * received)):
                    _, sequence, position, pending = delivery(message)
                    if position != (received := received + 1):
                        raise Interrupted
                    batch.append(Message(sequence, message.subject, message.data))
                quiet = 0 if batch else quiet + 1
                if pending and quiet > 1:
                    raise Interrupted  # What was announced has not come, or was erased meanwhile.
                yield batch, not pending
    finally:
        with suppress(Error):
            await stream.client.publish(
                f"$JS.API.CONSUMER.DELETE.{stream.name}.{name}", reply=stream.client.new_inbox()
            )


async def batches(stream: Stream, patterns: list[str], after: int) -> AsyncGenerator[tuple[list[Message], bool], None]:
    """In order and for ever, each with whether it reaches the present end."""
    while True:
        with suppress(Interrupted):
            async with aclosing(in_order(stream, patterns, after)) as unbroken:
                async for messages, at_end in unbroken:
                    after = messages[-1].sequence if messages else after
                    yield messages, at_end
        await asyncio.sleep(0.1)
