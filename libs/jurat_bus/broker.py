"""The connection to NATS. It never gives up."""

from contextlib import suppress

import structlog
from faststream.nats import NatsBroker
from nats.errors import Error

from jurat_bus.log import Log
from jurat_bus.settings import BusSettings

logger = structlog.get_logger()


async def _report(error: Exception) -> None:
    logger.warning("NATS connection trouble", cause=repr(error))


class Broker(NatsBroker):
    def __init__(self, settings: BusSettings) -> None:
        super().__init__(
            settings.nats_url.get_secret_value().split(","),
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=5,
            pending_size=16 * 1024 * 1024,
            inbox_prefix="_JURAT",  # Outsiders may listen on the usual one.
            error_cb=_report,
            logger=None,
        )
        self._settings = settings

    async def open_log(self) -> Log:
        log = Log(await self.connect(), self._settings.ack_wait)
        await log.provision(self._settings.nats_replicas)
        return log

    async def stop(self, *_error: object, **_named: object) -> None:
        """Send the last acks. Draining, as FastStream does, would wait for a server that may be gone."""
        if client := self._connection:
            with suppress(Error, TimeoutError):
                await client.flush(timeout=1)
            with suppress(Error, OSError, RuntimeError):
                await client.close()
