"""Runs long jobs from a queue, with heartbeats that stop NATS from redelivering them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.deliveries import RetryLater, ack_or_retry, event_context, read_delivery
from jurat_bus.discovery import serving
from jurat_bus.envelope import has_blob
from jurat_bus.log import Log, Stored
from jurat_bus.pull import Interrupted, Pull, pulling
from jurat_bus.queues import Queue
from jurat_bus.subjects import project_of
from jurat_domain.waiting import Wait
from jurat_telemetry.health import Loop, health

MAX_BLOB_BYTES = 100_000_000


@dataclass
class Worker:
    log: Log
    queue: Queue
    handle: Callable[[Stored, bool], Awaitable[None]]
    """Called as `handle(event, is_redelivery)`. If it raises, the event is redelivered."""
    capacity: int
    records: bool = False
    """Whether to load the `record` of RunEnded events."""
    only_project: str | None = None
    _held: dict[int, Msg] = field(default_factory=dict)
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)
    _freed: asyncio.Event = field(default_factory=asyncio.Event)
    _blob_bytes: int = 0
    _reading_large: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def serve(self, grace: float = 0, waits: Callable[[], dict[str, Wait]] = dict) -> None:
        async with serving(self.log, self.queue.name, waits):
            with health.heartbeat(self.queue.name) as loop:
                await self.run(grace, loop)

    async def run(self, grace: float = 0, loop: Loop | None = None) -> None:
        """Work until cancelled. Then give running jobs `grace` seconds to finish, and requeue the rest."""
        heartbeats = asyncio.create_task(self._send_heartbeats())
        try:
            async with pulling(self.log.stream, self.queue.name) as pull:
                await self._take_work(pull, loop or Loop(self.queue.name))
        finally:
            if self._tasks and grace:
                await asyncio.wait(self._tasks, timeout=grace)
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=3)
            heartbeats.cancel()

    async def _take_work(self, pull: Pull, loop: Loop) -> None:
        try:
            while True:
                await self.queue.create(self.log)
                with suppress(Interrupted):
                    while True:
                        if room := await self._wait_for_room():
                            for raw in await pull.fetch(room):
                                self._start(raw)
                        loop.beat()
                await asyncio.sleep(0.1)
        finally:
            for raw in list(pull.arrived):
                await ack_or_retry(raw, RetryLater(0))

    async def _wait_for_room(self) -> int:
        """Return the free capacity. If full, wait at most a second, so that the caller's health heartbeat goes on."""
        if len(self._held) >= self.capacity:
            self._freed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._freed.wait()
        return max(0, self.capacity - len(self._held))

    def _start(self, raw: Msg) -> None:
        sequence = raw.metadata.sequence.stream
        # NATS may redeliver an event that is still in progress here. Do not start it twice.
        if sequence not in self._held:
            task = asyncio.create_task(self._work(raw, sequence))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._held[sequence] = raw

    async def _work(self, raw: Msg, sequence: int) -> None:
        failure = None
        try:
            if self.only_project not in (None, project_of(raw.subject)):
                raise RetryLater
            is_large = self.records and has_blob(raw.data)
            stored = await (self._read_large(raw) if is_large else read_delivery(self.log, raw, self.records))
            try:
                with event_context(self.queue.name, stored):
                    await self.handle(stored, raw.metadata.num_delivered > 1)
            finally:
                if is_large:
                    self._blob_bytes -= stored.blob_bytes
        except (Exception, asyncio.CancelledError) as error:
            failure = error
        self._freed.set()
        await ack_or_retry(self._held.pop(sequence), failure)

    async def _read_large(self, raw: Msg) -> Stored:
        """Read an event with a blob, once the blobs in use leave room. Small events do not wait for it."""
        async with self._reading_large:
            while self._blob_bytes >= MAX_BLOB_BYTES:
                await asyncio.sleep(0.05)
            stored = await read_delivery(self.log, raw, self.records)
            self._blob_bytes += stored.blob_bytes
            return stored

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(self.log.ack_wait / 4)
            for raw in list(self._held.values()):
                with suppress(Error):
                    await raw.in_progress()
