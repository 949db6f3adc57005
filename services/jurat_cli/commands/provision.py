"""Implements `jurat provision`."""

import asyncio

from pydantic import Field, SecretStr

from jurat_bus.broker import Broker
from jurat_bus.integrity import recovery_of, require_whole
from jurat_bus.log import Log
from jurat_bus.settings import BusSettings, PostgresUrl
from jurat_bus.upkeep.provisioning import provision_queues
from jurat_cli.nats_connection import read_settings
from jurat_cli.output import tell
from jurat_commands import keys
from jurat_domain.keys import KeyRequest
from jurat_domain.refusals import Damaged, Unavailable
from jurat_views.database import open_database
from jurat_views.position import start_over, usable_position, writing
from jurat_views.releases import checkpoints


class ProvisionSettings(BusSettings):
    postgres_url: PostgresUrl
    first_key: SecretStr | None = Field(None, min_length=16)


async def provision() -> None:
    """Make the streams, queues and tables on JURAT_NATS_URL and JURAT_POSTGRES_URL, and save JURAT_FIRST_KEY."""
    settings = read_settings(ProvisionSettings)
    broker = Broker(settings)
    try:
        log = await broker.open_log()
        await provision_queues(log)
        if settings.first_key:
            await keys.save(log, KeyRequest(name="first", role="admin"), settings.first_key.get_secret_value().strip())
        await _create_tables(log, settings.postgres_url.get_secret_value())
    finally:
        await broker.stop()
    tell("The streams, queues and tables are ready.")


async def _create_tables(log: Log, url: str) -> None:
    async with open_database(url, connections=1) as database:
        while True:
            try:
                await require_whole(log, await checkpoints(database))
                async with writing(database) as connection:
                    if await usable_position(connection) is None:
                        await start_over(connection, await log.head(), await recovery_of(log))
                return
            except Damaged:
                raise
            except Unavailable as error:
                tell(f"Waiting: {error}")
                await asyncio.sleep(2)
