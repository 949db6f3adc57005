"""Wraps a JetStream stream. Calls retry until an outage ends, so a caller that cannot wait sets a timeout."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from math import inf
from time import monotonic
from typing import Any, TypeVar

import structlog
from nats.aio.client import Client
from nats.errors import ConnectionClosedError, Error
from nats.js.api import ConsumerInfo, StreamInfo
from nats.js.errors import APIError
from pydantic_core import from_json, to_json

from jurat_bus.subjects import in_project
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.refusals import Unavailable

logger = structlog.get_logger()

T = TypeVar("T")

WRONG_LAST_SEQUENCE = 10071
NO_MESSAGE = 10037
NO_STREAM = 10059
NO_CONSUMER = 10014
_NO_SPACE = re.compile(r"insufficient|resource limits|maximum bytes|no space|storage resources")
_TIMEOUT = 3
_IN_TOUCH_NANOSECONDS = 2e9
"""Followers answer their leader each second, and elect another after four seconds without it."""

fails_when_full = ContextVar("fails_when_full", default=False)
"""Set by a caller that wants Unavailable from a full stream, where others wait for space."""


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


def leads_a_majority(info: dict[str, Any]) -> bool:
    """Whether the server that gave this stream info has just heard from enough replicas to be their leader."""
    followers = info.get("cluster", {}).get("replicas", [])
    in_touch = [follower for follower in followers if 0 < follower["active"] < _IN_TOUCH_NANOSECONDS]
    replicas: int = info["config"]["num_replicas"]
    if replicas == 1:
        return True
    return bool(info["cluster"].get("leader")) and 1 + len(in_touch) > replicas / 2


@dataclass
class Space:
    """Remembers why NATS last refused a request for lack of space."""

    cause: str = ""
    refused_at: float = -inf

    @property
    def is_lacking(self) -> bool:
        return monotonic() - self.refused_at < _TIMEOUT


class Stream:
    """Places every subject that it is given in `project`."""

    def __init__(self, client: Client, name: str, space: Space | None = None) -> None:
        self.client = client
        self.name = name
        self.project = DEFAULT_PROJECT
        self.js = client.jetstream(timeout=_TIMEOUT)
        self._space = space or Space()
        self._deleting = asyncio.Lock()

    def of(self, project: str) -> "Stream":
        scoped = copy(self)
        scoped.project = project
        return scoped

    async def info(self) -> StreamInfo | None:
        return await self.call(lambda: self.js.stream_info(self.name), unless=NO_STREAM)

    async def confirmed_end(self) -> int:
        """Return the last sequence, once a leader in touch with a majority gives it.

        A leader that is cut off from its peers answers for some seconds more, while the next one stores messages.
        """
        while info := await self.api(f"STREAM.INFO.{self.name}", {}, unless=NO_STREAM):
            if leads_a_majority(info):
                return int(info["state"]["last_seq"])
            await asyncio.sleep(0.2)
        return 0

    async def consumer_info(self, name: str) -> ConsumerInfo | None:
        return await self.call(lambda: self.js.consumer_info(self.name, name), unless=NO_CONSUMER)

    async def write(self, subject: str, body: bytes, after: int, among: str | None = None) -> bool:
        """Store the message if the last sequence of its subject, or of the pattern `among`, is `after` (0: none)."""
        subject, headers = in_project(self.project, subject), expect_last(after)
        if among:
            headers["Nats-Expected-Last-Subject-Sequence-Subject"] = among
        return await self.call(lambda: self.js.publish(subject, body, headers=headers), WRONG_LAST_SEQUENCE) is not None

    async def last(self, subject: str) -> Message | None:
        """Get a subject's last message from the cluster leader. NATS's quicker direct get may be stale."""
        return _message(await self._get(last_by_subj=in_project(self.project, subject)))

    async def next(self, subject: str, after: int) -> Message | None:
        return _message(await self._get(next_by_subj=in_project(self.project, subject), seq=after + 1))

    async def _get(self, **request: object) -> dict[str, Any] | None:
        """Get a stored message. nats-py's `get_msg` is slower, since it also parses the headers."""
        reply = await self.api(f"STREAM.MSG.GET.{self.name}", request, unless=NO_MESSAGE)
        return reply and reply["message"]

    async def subjects(self, pattern: str) -> set[str]:
        """List the matching subjects that have a message."""
        found: set[str] = set()
        request: dict[str, Any] = {"subjects_filter": in_project(self.project, pattern), "offset": 0}
        while page := await self.api(f"STREAM.INFO.{self.name}", request):
            listed = page["state"].get("subjects", {})
            found.update(listed)
            request["offset"] += len(listed)
            if not listed or request["offset"] >= page["total"]:
                break
        return found

    async def oldest(self, subject: str = ">", after: int = 0) -> datetime | None:
        """Return when the first matching message was stored."""
        first = await self._get(next_by_subj=in_project(self.project, subject), seq=after + 1)
        return datetime.fromisoformat(first["time"]) if first else None

    async def delete(self, sequence: int, overwrite: bool) -> None:
        """Delete a message. Its bytes stay on disk unless `overwrite`, for which NATS rewrites a file of up to 8 MB."""

        async def send() -> None:
            try:
                await self._request(f"STREAM.MSG.DELETE.{self.name}", {"seq": sequence, "no_erase": not overwrite})
            except APIError as error:
                if not re.search("(sequence \\d+|message) not found|no message found", str(error.description)):
                    raise

        async with self._deleting:  # NATS takes no write meanwhile, so let only one deletion go before it.
            await self.call(send)

    async def api(self, call: str, request: dict[str, Any], unless: int | None = None) -> dict[str, Any] | None:
        """Call the JetStream API with plain JSON, for the fields that nats-py's types leave out."""
        return await self.call(lambda: self._request(call, request), unless)

    async def _request(self, call: str, request: dict[str, Any]) -> dict[str, Any]:
        answer = await self.client.request(f"$JS.API.{call}", to_json(request), timeout=_TIMEOUT)
        reply: dict[str, Any] = from_json(answer.data)
        if "error" in reply:
            raise APIError.from_error(reply["error"])
        return reply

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
                if isinstance(error, APIError) and _NO_SPACE.search(str(error.description)):
                    self._note_full(error)
                if tries % 10 == 3:
                    logger.warning("NATS did not take a request; trying again", stream=self.name, cause=str(error))
            await asyncio.sleep(min(1, 0.02 * 2 ** min(tries, 6)))
        raise AssertionError

    def _note_full(self, error: APIError) -> None:
        self._space.refused_at = monotonic()
        self._space.cause = f"NATS has no space for {self.name} ({error.description}): free some, or raise its limit"
        if fails_when_full.get():
            raise Unavailable(self._space.cause)


def _message(stored: dict[str, Any] | None) -> Message | None:
    return Message(stored["seq"], stored["subject"], b64decode(stored.get("data", ""))) if stored else None
