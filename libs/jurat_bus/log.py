"""Appends to and reads the event log, from which all other state is derived."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

import structlog
from cachetools import LRUCache
from faststream.nats import NatsBroker
from nats.aio.client import Client
from pydantic import ValidationError

from jurat_bus import subjects
from jurat_bus.blobs import Blobs
from jurat_bus.envelope import Envelope, NewerEvent, serialize
from jurat_bus.group_commit import GroupCommit
from jurat_bus.page_store import PageCache, PageStore
from jurat_bus.pull import batches
from jurat_bus.settings import BusSettings
from jurat_bus.stream import Message, Space, Stream
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.events import Event, ExecutionStopped, RunEnded
from jurat_domain.scenario_pages import PagedScenarios
from jurat_domain.stored import names_unknown_variant
from jurat_domain.text import shorten

logger = structlog.get_logger()

E = TypeVar("E", bound=Event)

SESSION_DAYS = 7
UNREADABLE_ID = "unreadable"
_MAX_SINGLE_READS = 16
"""Read this many messages one by one before paying for a consumer."""


def now() -> datetime:
    return datetime.now(UTC)


class Corrupt(Event):
    """Stands in for an event that no release can read. It stays in the log, and the projector reports it."""

    cause: str


class Newer(Event):
    """Stands in for an event of a later release."""

    cause: str


@dataclass(frozen=True, slots=True)
class Stored:
    sequence: int
    subject: str
    id: str
    event: Event
    blob_bytes: int = 0

    @property
    def project(self) -> str:
        return subjects.project_of(self.subject)

    def require_known(self) -> None:
        if isinstance(self.event, Newer):
            raise NewerEvent(self.event.cause)


class Log:
    """Appends and reads the events of one project: the default one, or that given to `of`.

    With `records=False`, reads leave out the bulky `record` of RunEnded events.
    """

    def __init__(self, broker: NatsBroker, client: Client, settings: BusSettings) -> None:
        self.broker = broker
        self.settings = settings
        self.ack_wait = settings.ack_wait
        self.project = DEFAULT_PROJECT
        self.root = self
        """The default project's log. It also holds what belongs to no project, and reads `subjects.in_all_projects`."""
        self.space = Space()
        self.stream = Stream(client, "JURAT_EVENTS", self.space)
        self.blobs = Blobs(Stream(client, "JURAT_BLOBS", self.space))
        self.inbox = Stream(client, "JURAT_INBOX")
        self.spans = Stream(client, "JURAT_SPANS")
        self.sessions = Stream(client, "JURAT_TICKETS")
        self.page_cache = PageCache()
        self.pages = PageStore(self.blobs, self.page_cache)
        self._appends = GroupCommit(self.stream)
        self._projects: LRUCache[str, Log] = LRUCache(1000)

    def of(self, project: str) -> "Log":
        if project == DEFAULT_PROJECT:
            return self.root
        if (log := self._projects.get(project)) is None:
            log = self._projects[project] = copy(self)
            log.project = project
            log.stream = self.stream.of(project)
            log.spans = self.spans.of(project)
            log.blobs = Blobs(self.blobs.stream.of(project))
            log.pages = PageStore(log.blobs, self.page_cache)
        return log

    async def append(self, event: Event, after: int = 0) -> bool:
        """Store the event if its subject's last sequence is `after` (0: no event yet). Return whether it is stored."""
        subject = subjects.in_project(self.project, subjects.of(event))
        serialized = serialize(event, self.project)
        if serialized.pages:
            await self.pages.put(serialized.pages)
        if serialized.blob:
            await self.blobs.put(subject, serialized.dataref, serialized.blob)
        if await self._appends.write(subjects.under(subjects.APPEND, subject), serialized.body, after):
            return True
        # The conflicting event may be our own, if the write was retried after a lost ack.
        winner = await self.stream.next(subject, after) if after else await self.stream.last(subject)
        return winner is not None and winner.body == serialized.body

    async def has(self, subject: str) -> bool:
        return await self.stream.last(subject) is not None

    async def was_launched(self, execution: str) -> bool:
        """Whether the execution exists or was deleted. Deleting erases its launch, but not its end."""
        return await self.has(subjects.execution(execution, "*"))

    async def is_deleted(self, execution: str) -> bool:
        return await self.has(subjects.execution(execution, "deleted"))

    async def last(self, subject: str, kind: type[E], records: bool = True) -> E | None:
        return (await self.last_with_sequence(subject, kind, records))[0]

    async def last_with_sequence(self, subject: str, kind: type[E], records: bool = True) -> tuple[E | None, int]:
        """Return a subject's last event if it is a `kind`, and its sequence, to pass to `append` as `after`."""
        if (message := await self.stream.last(subject)) is None:
            return None, 0
        event = (await self.decode(message, records)).event
        return event if isinstance(event, kind) else None, message.sequence

    async def head(self) -> int:
        """Return the last event's sequence. Try ">" first: it is quicker, but fails if the newest event was erased."""
        message = await self.stream.last(">") or await self.root.stream.last(subjects.ALL)
        return message.sequence if message else 0

    async def id_at(self, sequence: int) -> str | None:
        """Return the id of the event at a sequence, or None if it is gone."""
        message = await self.stream.next(">", sequence - 1)
        return (await self.decode_any(message, records=False)).id if message and message.sequence == sequence else None

    async def read(self, subject: str, after: int = 0, records: bool = False) -> AsyncIterator[Stored]:
        """Yield the matching events stored so far."""
        for _ in range(_MAX_SINGLE_READS):
            if (message := await self.stream.next(subject, after)) is None:
                return
            after = message.sequence
            yield await self.decode(message, records)
        async with aclosing(self.follow([subject], after, records)) as following:
            async for batch, at_end in following:
                for stored in batch:
                    stored.require_known()
                    yield stored
                if at_end:
                    return

    async def follow(
        self, patterns: list[str], after: int, records: bool = False
    ) -> AsyncGenerator[tuple[list[Stored], bool], None]:
        """Yield `(events, at_end)` in order, for ever. `at_end` means that the reader has caught up."""
        async with aclosing(batches(self.stream, patterns, after)) as following:
            async for messages, at_end in following:
                yield [await self.decode_any(message, records) for message in messages], at_end

    async def decode(self, message: Message, records: bool) -> Stored:
        stored = await self.decode_any(message, records)
        stored.require_known()
        return stored

    async def decode_any(self, message: Message, records: bool) -> Stored:
        """Read a stored message, with `Newer` or `Corrupt` in the place of an event that cannot be read."""
        try:
            return await self._open(message, Envelope(message.body), records)
        except (NewerEvent, ValueError, KeyError, TypeError) as error:
            is_newer = isinstance(error, NewerEvent) or names_unknown_variant(error)
            stand_in = (Newer if is_newer else Corrupt)(at=now(), cause=_describe(error))
            if not is_newer:
                logger.error("a corrupt event is set aside", sequence=message.sequence, cause=stand_in.cause)
            return Stored(message.sequence, message.subject, UNREADABLE_ID, stand_in)

    async def halt_if_corrupt(self, stored: Stored) -> None:
        execution = subjects.execution_in(stored.subject) if isinstance(stored.event, Corrupt) else None
        if execution and not await self.has(subjects.execution(execution, "finished")):
            reason = f"event {stored.sequence} of the log is corrupt: see `jurat events rejected`"
            await self.append(ExecutionStopped(at=now(), execution=execution, status="halted", reason=reason))

    async def _open(self, message: Message, envelope: Envelope, records: bool) -> Stored:
        blob, scenarios = b"", None
        if not records and issubclass(envelope.type.kind, RunEnded):
            envelope.data.pop("record", None)
        elif envelope.dataref:
            blob = await self.blobs.get(message.subject, envelope.dataref)
        if envelope.page_digests:
            pages = self.of(subjects.project_of(message.subject)).pages
            scenarios = PagedScenarios(await pages.get(envelope.page_digests))
        return Stored(message.sequence, message.subject, envelope.id, envelope.open(blob, scenarios), len(blob))


def _describe(error: Exception) -> str:
    """Say why an event cannot be read, without quoting its data."""
    if isinstance(error, ValidationError):
        return shorten("; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()), 500)
    return shorten(str(error), 500)
