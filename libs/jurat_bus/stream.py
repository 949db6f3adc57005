"""Wraps a JetStream stream. Calls retry until an outage ends, so a caller that cannot wait sets a timeout."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any, TypeVar

import structlog
from nats.aio.client import Client
from nats.errors import ConnectionClosedError, Error
from nats.js.api import ConsumerInfo, DiscardPolicy, StorageType, StreamInfo
from nats.js.errors import APIError
from pydantic_core import from_json, to_json

logger = structlog.get_logger()

T = TypeVar("T")

WRONG_LAST_SEQUENCE = 10071
NO_MESSAGE = 10037
NO_STREAM = 10059
NO_CONSUMER = 10014
_TIMEOUT = 3


@dataclass(frozen=True, slots=True)
class Message:
    sequence: int
    subject: str
    body: bytes


@contextmanager
def cancellable() -> Iterator[None]:
    """Re-raise CancelledError, which nats-py swallows if a reply arrives just as the task is cancelled."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


def expect_last(after: int) -> dict[str, str]:
    return {"Nats-Expected-Last-Subject-Sequence": str(after)}


class Stream:
    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name
        self.js = client.jetstream(timeout=_TIMEOUT)

    async def provision(self, subjects: list[str], replicas: int, **config: Any) -> None:
        """Create the stream if it is missing. Never update it, so that an operator's changes stay."""
        if await self.info() is None:
            # DiscardPolicy.NEW makes a full stream refuse new messages instead of dropping old ones.
            config |= {"storage": StorageType.FILE, "discard": DiscardPolicy.NEW, "num_replicas": replicas}
            await self.call(lambda: self.js.add_stream(name=self.name, subjects=subjects, **config))

    async def info(self) -> StreamInfo | None:
        return await self.call(lambda: self.js.stream_info(self.name), unless=NO_STREAM)

    async def consumer_info(self, name: str) -> ConsumerInfo | None:
        return await self.call(lambda: self.js.consumer_info(self.name, name), unless=NO_CONSUMER)

    async def write(self, subject: str, body: bytes, after: int) -> bool:
        """Store the message if the subject's last sequence is `after` (0: no message yet), or return False."""
        ack = await self.call(lambda: self.js.publish(subject, body, headers=expect_last(after)), WRONG_LAST_SEQUENCE)
        return ack is not None

    async def last(self, subject: str) -> Message | None:
        """Get a subject's last message from the cluster leader. NATS's quicker direct get may be stale."""
        return _message(await self._get(last_by_subj=subject))

    async def next(self, subject: str, after: int) -> Message | None:
        return _message(await self._get(next_by_subj=subject, seq=after + 1))

    async def _get(self, **request: object) -> dict[str, Any] | None:
        """Get a stored message. nats-py's `get_msg` also parses its headers, which takes as long as the rest."""
        reply = await self.api(f"STREAM.MSG.GET.{self.name}", request, unless=NO_MESSAGE)
        return reply and reply["message"]

    async def oldest(self, subject: str = ">", after: int = 0) -> datetime | None:
        """Return when the first matching message was stored."""
        first = await self._get(next_by_subj=subject, seq=after + 1)
        return datetime.fromisoformat(first["time"]) if first else None

    async def erase(self, pattern: str) -> None:
        await self.call(lambda: self.js.purge_stream(self.name, subject=pattern))

    async def api(self, call: str, request: dict[str, Any], unless: int | None = None) -> dict[str, Any] | None:
        """Call the JetStream API with plain JSON, for the fields that nats-py's types leave out."""

        async def send() -> dict[str, Any]:
            answer = await self.client.request(f"$JS.API.{call}", to_json(request), timeout=_TIMEOUT)
            reply: dict[str, Any] = from_json(answer.data)
            if "error" in reply:
                raise APIError.from_error(reply["error"])
            return reply

        return await self.call(send, unless)

    async def call(self, request: Callable[[], Awaitable[T]], unless: int | None = None) -> T | None:
        """Repeat a request until it succeeds. Returns None for the error code `unless`.

        Timeouts, leader elections and a full stream count as temporary. `request` must be safe to repeat.
        """
        for tries in count(1):
            try:
                with cancellable():
                    return await request()
            except ConnectionClosedError:
                raise
            except Error as error:
                if isinstance(error, APIError) and unless and error.err_code == unless:
                    return None
                if tries % 10 == 3:
                    logger.warning("NATS did not take a request; trying again", stream=self.name, cause=str(error))
            await asyncio.sleep(min(1, 0.02 * 2 ** min(tries, 6)))
        raise AssertionError


def _message(stored: dict[str, Any] | None) -> Message | None:
    return Message(stored["seq"], stored["subject"], b64decode(stored.get("data", ""))) if stored else None
