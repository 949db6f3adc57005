"""Runs FastStream subscribers for short work."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from types import TracebackType
from typing import Any, TypeVar

from faststream import AckPolicy, BaseMiddleware
from faststream.nats import JStream, PullSub
from faststream.nats.message import NatsMessage
from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus import queues
from jurat_bus.deliveries import ack_or_retry, event_context, read_delivery
from jurat_bus.discovery import serving
from jurat_bus.log import Log, Stored
from jurat_bus.pull import as_message
from jurat_telemetry.health import health

Handler = TypeVar("Handler", bound=Callable[[Any], Awaitable[None]])

_CHECK_SECONDS = 1
_BATCH = 64
"""Messages in one fetch. Each may be 512 KiB, and the server drops a client that is 64 MiB behind."""


class Acknowledge(BaseMiddleware):
    """Acks or retries each message. FastStream's own policies would drop a failed event, or retry with no pause."""

    async def after_processed(
        self,
        exc_type: type[BaseException] | None = None,
        exc_val: BaseException | None = None,
        exc_tb: TracebackType | None = None,
    ) -> None:
        assert self.msg
        await ack_or_retry(self.msg, exc_val)


class Subscriber:
    def __init__(self, log: Log, queue: queues.Queue, capacity: int) -> None:
        self._log, self._queue = log, queue
        self._stream = queue.stream(log)
        self._subscriber = log.broker.subscriber(
            queue.subjects[0],
            stream=JStream(self._stream.name, declare=False),
            durable=queue.name,
            pull_sub=PullSub(_BATCH, timeout=1),
            max_workers=capacity,
            ack_policy=AckPolicy.MANUAL,
            no_reply=True,
            inbox_prefix=f"{self._stream.client.new_inbox()}.".encode(),
            parser=self._parse,
            persistent=False,
        )

    def on(self, handler: Handler) -> Handler:
        """Register the queue's handler. It gets a `Stored` event, or from the inbox a `Message`."""

        async def no_decoding(message: Any) -> Any:
            return message.body

        @self._subscriber(decoder=no_decoding)
        async def call(body: Any) -> None:
            with event_context(self._queue.name, body) if isinstance(body, Stored) else nullcontext():
                await handler(body)

        return handler

    async def serve(self) -> None:
        await self._queue.create(self._log)
        async with serving(self._log, self._queue.name):
            try:
                await self._subscriber.start()
                with health.heartbeat(self._queue.name) as loop:
                    while True:
                        await asyncio.sleep(_CHECK_SECONDS)
                        if await self._stream.consumer_info(self._queue.name) is None:
                            await self._queue.create(self._log)
                        loop.beat()
            finally:
                tasks = list(self._subscriber.tasks)  # type: ignore[attr-defined]
                with suppress(Error):
                    await self._subscriber.stop()
                    # Collect the errors of fetches cut off by the stop, or asyncio would print them.
                    await asyncio.gather(*tasks, return_exceptions=True)

    async def _parse(self, raw: Msg) -> NatsMessage:
        is_inbox = self._stream is self._log.inbox
        body = as_message(raw) if is_inbox else await read_delivery(self._log, raw)
        return NatsMessage(raw, body, correlation_id=raw.reply)
