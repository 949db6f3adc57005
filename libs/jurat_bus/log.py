"""The event log: the only truth."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

import structlog
from nats.aio.client import Client

from jurat_bus import subjects
from jurat_bus.blobs import Blobs
from jurat_bus.envelope import Envelope, serialize
from jurat_bus.group_commit import GroupCommit
from jurat_bus.pull import SECOND, batches
from jurat_bus.stream import Message, Stream
from jurat_domain.events import Event, RunEnded

logger = structlog.get_logger()

E = TypeVar("E", bound=Event)

TICKET_DAYS = 7
INBOX_BYTES = 1 << 30
_FEW = 16
"""Up to so many messages, asking for each is cheaper than making a consumer."""


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Stored:
    sequence: int
    id: str
    event: Event


class Log:
    """Readers that pass `records=False` get each run's ending without its record."""

    def __init__(self, client: Client, ack_wait: float) -> None:
        self.stream = Stream(client, "JURAT_EVENTS")
        self.blobs = Blobs(Stream(client, "JURAT_BLOBS"))
        self.inbox = Stream(client, "JURAT_INBOX")
        self.tickets = Stream(client, "JURAT_TICKETS")
        self.ack_wait = ack_wait
        self._appends = GroupCommit(self.stream)

    async def provision(self, replicas: int) -> None:
        stored, announced = (
            {"src": f"{subjects.APPEND}.>", "dest": subjects.ALL},
            {"src": subjects.ALL, "dest": subjects.ALL},
        )
        await self.stream.provision(
            [stored["src"]], replicas, subject_transform=stored, republish=announced, allow_atomic=True
        )
        # Two senders may use the same Nats-Msg-Id, so the server gets the least time to take them for one.
        inbox = {"retention": "workqueue", "max_bytes": INBOX_BYTES, "duplicate_window": SECOND // 10}
        await self.inbox.provision([f"{subjects.INBOX}.>"], replicas, **inbox)
        await self.tickets.provision([f"{subjects.TICKETS}.*"], replicas, max_age=TICKET_DAYS * 86_400 * SECOND)
        await self.blobs.stream.provision([f"{subjects.BLOBS}.>"], replicas)

    async def append(self, event: Event, after: int = 0) -> bool:
        """False if its subject has gone past sequence `after`. By default that means written at all."""
        subject, sealed = subjects.of(event), serialize(event)
        if sealed.blob:
            await self.blobs.put(subject, sealed.dataref, sealed.blob)
        if await self._appends.write(subjects.APPEND + subject.removeprefix(subjects.EVENTS), sealed.body, after):
            return True
        # The winner may be this very append, repeated because its first answer was lost.
        winner = await self.stream.next(subject, after) if after else await self.stream.last(subject)
        return winner is not None and winner.body == sealed.body

    async def has(self, subject: str) -> bool:
        return await self.stream.last(subject) is not None

    async def last(self, subject: str, kind: type[E], records: bool = True) -> E | None:
        return (await self.last_with_sequence(subject, kind, records))[0]

    async def last_with_sequence(self, subject: str, kind: type[E], records: bool = True) -> tuple[E | None, int]:
        """The last event of a subject, and the `after` with which to append the next."""
        if (message := await self.stream.last(subject)) is None:
            return None, 0
        event = (await self.decode(message, records)).event
        return event if isinstance(event, kind) else None, message.sequence

    async def head(self) -> int:
        """The sequence of the last event. ">" is quick, but finds nothing if the very last one was erased."""
        message = await self.stream.last(">") or await self.stream.last(subjects.ALL)
        return message.sequence if message else 0

    async def id_at(self, sequence: int) -> str | None:
        message = await self.stream.next(subjects.ALL, sequence - 1)
        return (await self.decode(message, records=False)).id if message else None

    async def read(self, subject: str, after: int = 0, records: bool = False) -> AsyncIterator[Stored]:
        """What the log holds now under a subject or pattern."""
        for _ in range(_FEW):
            if (message := await self.stream.next(subject, after)) is None:
                return
            after = message.sequence
            yield await self.decode(message, records)
        async with aclosing(self.follow([subject], after, records)) as following:
            async for batch, at_end in following:
                for stored in batch:
                    yield stored
                if at_end:
                    return

    async def follow(
        self, patterns: list[str], after: int, records: bool = False
    ) -> AsyncGenerator[tuple[list[Stored], bool], None]:
        """Batches in order and for ever, each with whether it reaches the present end."""
        async with aclosing(batches(self.stream, patterns, after)) as following:
            async for messages, at_end in following:
                yield [await self.decode(message, records) for message in messages], at_end

    async def decode(self, message: Message, records: bool) -> Stored:
        """What cannot be read becomes a bare Event, which nobody acts on. So no message wedges a reader."""
        try:
            envelope, blob = Envelope(message.body), b""
            if not records and issubclass(envelope.kind, RunEnded):
                envelope.data.pop("record", None)
            elif envelope.dataref:
                blob = await self.blobs.get(message.subject, envelope.dataref)
            return Stored(message.sequence, envelope.id, envelope.open(blob))
        except ValueError as error:
            logger.error("skipped an unreadable event", sequence=message.sequence, cause=str(error)[:500])
            return Stored(message.sequence, "unreadable", Event(at=now()))
