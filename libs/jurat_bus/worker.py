"""Runs long work from a queue, with heartbeats for each event and a limit on how many it holds."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.deliveries import answer, handling, read_delivery
from jurat_bus.discovery import serving
from jurat_bus.log import Log, Stored
from jurat_bus.pull import Interrupted, fetch, pulling
from jurat_bus.queues import Queue
from jurat_domain.waiting import Wait
from jurat_telemetry.health import Loop, health


@dataclass
class Worker:
    log: Log
    queue: Queue
    handle: Callable[[Stored, bool], Awaitable[None]]
    """Gets an event, and whether it was delivered before. If it raises, the event comes again."""
    capacity: int
    records: bool = False
    """Whether a run's ending comes with its record."""
    _held: dict[int, Msg] = field(default_factory=dict)
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)
    _freed: asyncio.Event = field(default_factory=asyncio.Event)

    async def serve(self, grace: float = 0, waits: Callable[[], dict[str, Wait]] = dict) -> None:
        """Run as a service's main loop, which answers discovery and health checks."""
        async with serving(self.log, self.queue.name, waits):
            with health.heartbeat(self.queue.name) as loop:
                await self.run(grace, loop)

    async def run(self, grace: float = 0, loop: Loop | None = None) -> None:
        """Work until cancelled. Then finish what can be finished in `grace` seconds, and hand back the rest."""
        heartbeats = asyncio.create_task(self._send_heartbeats())
        try:
            await self._take_work(loop or Loop(self.queue.name))
        finally:
            if self._tasks and grace:
                await asyncio.wait(self._tasks, timeout=grace)
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=3)
            heartbeats.cancel()

    async def _take_work(self, loop: Loop) -> None:
        async with pulling(self.log.stream, self.queue.name) as subscription:
            while True:
                await self.queue.create(self.log)
                with suppress(Interrupted):
                    while True:
                        if room := await self._wait_for_room():
                            for raw in await fetch(subscription, room):
                                self._start(raw)
                        loop.turn()
                await asyncio.sleep(0.1)

    async def _wait_for_room(self) -> int:
        """Give how many more events fit, after at most a second, so that a full worker does not look stuck."""
        if len(self._held) >= self.capacity:
            self._freed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await self._freed.wait()
        return max(0, self.capacity - len(self._held))

    def _start(self, raw: Msg) -> None:
        sequence = raw.metadata.sequence.stream
        # After a stall, the server may send again what is still being worked on here.
        if sequence not in self._held:
            task = asyncio.create_task(self._work(raw, sequence))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._held[sequence] = raw

    async def _work(self, raw: Msg, sequence: int) -> None:
        failure = None
        try:
            stored = await read_delivery(self.log, raw, self.records)
            with handling(self.queue.name, stored):
                await self.handle(stored, raw.metadata.num_delivered > 1)
        except (Exception, asyncio.CancelledError) as error:
            failure = error
        self._freed.set()
        await answer(self._held.pop(sequence), failure)

    async def _send_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(self.log.ack_wait / 4)
            for raw in list(self._held.values()):
                with suppress(Error):
                    await raw.in_progress()
