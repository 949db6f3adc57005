"""The worker loop: replicas share a durable queue, and each event is held until its work is recorded."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import structlog
from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.pull import SECOND, Interrupted, Pull, create_queue, delivery, pulling
from jurat_bus.stream import Message, Stream
from jurat_telemetry import metrics
from jurat_telemetry.health import Loop, health

logger = structlog.get_logger()

Handler = Callable[[Message, bool], Awaitable[None]]
"""Gets a message and whether it was delivered before. If it raises, the message comes again."""


class NotNow(Exception):
    """Raised by a handler to get the message again after the ack wait."""


@dataclass(frozen=True)
class Queue:
    name: str
    subjects: list[str]


class Worker:
    def __init__(self, stream: Stream, queue: Queue, handle: Handler, capacity: int, ack_wait: float) -> None:
        self._stream, self._queue, self._handle = stream, queue, handle
        self._capacity, self._ack_wait = capacity, ack_wait
        self._held: dict[int, Msg] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._freed = asyncio.Event()

    async def run(self, grace: float) -> None:
        """Work until cancelled. Then finish what can be finished in `grace` seconds, and hand back the rest."""
        heart = asyncio.create_task(self._beat())
        try:
            async with pulling(self._stream, self._queue.name) as pull:
                try:
                    with health.heartbeat(self._queue.name) as loop:
                        await self._take_work(pull, loop)
                finally:
                    for message in pull.arrived:
                        await self._answer(message, b"-NAK")
        finally:
            if self._tasks and grace:
                await asyncio.wait(self._tasks, timeout=grace)
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=3)
            heart.cancel()

    async def _take_work(self, pull: Pull, loop: Loop) -> None:
        if metrics.meters:
            metrics.meters.work_errors.labels(self._queue.name)
        while True:
            await create_queue(self._stream, self._queue.name, self._queue.subjects, self._ack_wait)
            with suppress(Interrupted):
                while True:
                    while len(self._held) >= self._capacity:
                        self._freed.clear()
                        with suppress(TimeoutError):  # To be full of long runs is not to be stuck.
                            async with asyncio.timeout(1):
                                await self._freed.wait()
                        loop.turn()
                    for message in await pull.fetch(self._capacity - len(self._held)):
                        self._start(message)
                    loop.turn()
            await asyncio.sleep(0.1)

    def _start(self, message: Msg) -> None:
        times, sequence, _, _ = delivery(message)
        # After a stall, the server may send again what is still being worked on here.
        if sequence not in self._held:
            task = asyncio.create_task(self._work(Message(sequence, message.subject, message.data), times))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._held[sequence] = message

    async def _work(self, message: Message, times: int) -> None:
        answer = b"-NAK"
        try:
            await self._handle(message, times > 1)
            answer = b"+ACK"
        except NotNow:
            answer = b'-NAK {"delay":%d}' % (self._ack_wait * SECOND)
        except Exception:
            logger.exception("work failed; it will be tried again", subject=message.subject, delivery=times)
            if metrics.meters:
                metrics.meters.work_errors.labels(self._queue.name).inc()
            answer = b'-NAK {"delay":%d}' % (min(times, 30) * SECOND)
        finally:
            self._freed.set()
            await self._answer(self._held.pop(message.sequence), answer)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._ack_wait / 4)
            for message in list(self._held.values()):
                await self._answer(message, b"+WPI")

    async def _answer(self, message: Msg, answer: bytes) -> None:
        """An answer that gets lost costs a redelivery, which is harmless."""
        with suppress(Error):
            await self._stream.client.publish(message.reply, answer)
