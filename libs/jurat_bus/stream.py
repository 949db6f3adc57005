"""One JetStream stream. Every call outlasts an outage: callers who cannot wait set a timeout."""

import asyncio
import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any

import structlog
from nats.aio.client import Client
from nats.errors import ConnectionClosedError, Error
from pydantic_core import from_json, to_json

logger = structlog.get_logger()

WRONG_LAST_SEQUENCE = 10071
NO_MESSAGE = 10037
NO_STREAM = 10059
NO_CONSUMER = 10014


@dataclass(frozen=True, slots=True)
class Message:
    sequence: int
    subject: str
    body: bytes


@contextmanager
def cancellable() -> Iterator[None]:
    """nats-py swallows a cancellation that comes together with its answer, and the task would go on for ever."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


def expecting(after: int) -> dict[str, str]:
    return {"Nats-Expected-Last-Subject-Sequence": str(after)}


class Stream:
    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name

    async def provision(self, subjects: list[str], replicas: int, **config: Any) -> None:
        """Create the stream if there is none. An operator's later changes to it are left alone."""
        if await self.api(f"STREAM.INFO.{self.name}", {}, unless=NO_STREAM) is None:
            # A full stream refuses new messages. By default it would drop the oldest.
            config |= {"storage": "file", "discard": "new", "num_replicas": replicas}
            await self.api(f"STREAM.CREATE.{self.name}", {"name": self.name, "subjects": subjects, **config})

    async def write(self, subject: str, body: bytes, after: int) -> int | None:
        """Store the message if the subject's last is at sequence `after`. Returns its own, or None."""
        ack = await self._request(subject, body, expecting(after), unless=WRONG_LAST_SEQUENCE)
        return None if ack is None else int(ack["seq"])

    async def last(self, subject: str) -> Message | None:
        return await self._get({"last_by_subj": subject})

    async def next(self, subject: str, after: int) -> Message | None:
        return await self._get({"next_by_subj": subject, "seq": after + 1})

    async def oldest(self) -> datetime | None:
        """When the first message that it still holds was stored."""
        info = await self.api(f"STREAM.INFO.{self.name}", {})
        return datetime.fromisoformat(info["state"]["first_ts"]) if info and info["state"]["messages"] else None

    async def erase(self, pattern: str) -> None:
        await self.api(f"STREAM.PURGE.{self.name}", {"filter": pattern})

    async def api(self, call: str, request: dict[str, Any], unless: int | None = None) -> dict[str, Any] | None:
        """Call the JetStream API. Returns None for the error code `unless`."""
        return await self._request(f"$JS.API.{call}", to_json(request), None, unless)

    async def _get(self, request: dict[str, Any]) -> Message | None:
        """From the leader. A direct get is quicker, but may be stale in a cluster."""
        if (reply := await self.api(f"STREAM.MSG.GET.{self.name}", request, unless=NO_MESSAGE)) is None:
            return None
        found = reply["message"]
        return Message(found["seq"], found["subject"], base64.b64decode(found.get("data", "")))

    async def _request(
        self, subject: str, body: bytes, headers: dict[str, str] | None, unless: int | None
    ) -> dict[str, Any] | None:
        """A timeout, an election and a full stream all pass, so the very same request is repeated."""
        for tries in count(1):
            try:
                with cancellable():
                    answer = await self.client.request(subject, body, timeout=3, headers=headers)
                reply: dict[str, Any] = from_json(answer.data)
                if "error" not in reply:
                    return reply
                if reply["error"].get("err_code") == unless:
                    return None
                cause = reply["error"].get("description")
            except ConnectionClosedError:
                raise
            except Error as error:
                cause = str(error)
            if tries % 10 == 3:
                logger.warning("NATS did not take a request; trying again", subject=subject, cause=cause)
            await asyncio.sleep(min(1, 0.02 * 2 ** min(tries, 6)))
        raise AssertionError
