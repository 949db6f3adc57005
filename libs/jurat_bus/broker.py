"""Connects to NATS, and reconnects for ever."""

import ssl
from contextlib import suppress
from functools import partial

import structlog
from faststream.nats import NatsBroker
from faststream.nats.security import NatsCredentials, NatsSecurity
from nats.aio.client import Client
from nats.errors import Error

from jurat_bus.log import Log
from jurat_bus.settings import BusSettings
from jurat_bus.streams import create_streams
from jurat_bus.subscriber import Acknowledge

logger = structlog.get_logger()


async def _report(error: Exception) -> None:
    logger.warning("NATS connection trouble", cause=repr(error))


def _security(settings: BusSettings) -> NatsSecurity:
    tls = None
    if settings.nats_ca or settings.nats_certificate:
        tls = ssl.create_default_context(cafile=settings.nats_ca)
        if settings.nats_certificate:
            tls.load_cert_chain(settings.nats_certificate, settings.nats_certificate_key)
    if settings.nats_credentials:
        return NatsCredentials.from_file(settings.nats_credentials, ssl_context=tls)
    return NatsSecurity(ssl_context=tls)


class Broker(NatsBroker):
    def __init__(self, settings: BusSettings) -> None:
        super().__init__(
            settings.nats_url.get_secret_value().split(","),
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=5,
            pending_size=16 * 1024 * 1024,
            inbox_prefix=settings.nats_reply_prefix,
            security=_security(settings),
            error_cb=_report,
            logger=None,
            apply_types=False,
            middlewares=[Acknowledge],
            graceful_timeout=1,
        )
        self._settings = settings
        self._client: Client | None = None

    async def connect(self) -> Client:
        self._client = await super().connect()
        return self._client

    async def open_log(self) -> Log:
        await self.start()
        log = Log(self, await self.connect(), self._settings)
        if self._settings.nats_provision:
            await create_streams(log, self._settings)
        else:
            for stream in (log.stream, log.inbox, log.sessions, log.blobs.stream):
                await stream.call(partial(stream.js.stream_info, stream.name))
        return log

    async def stop(self, *_error: object, **_named: object) -> None:
        """Send the last acks and close. Draining, as FastStream does, would wait for a server that may be gone."""
        if client := self._client:
            with suppress(Error, TimeoutError):
                await client.flush(timeout=1)
            with suppress(Error, OSError, RuntimeError):
                await client.close()
