"""Applies the log's events to the read models."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field

from jurat_bus.log import Log
from jurat_bus.settings import PostgresUrl, Settings
from jurat_projector.cleanup import drop_abandoned
from jurat_projector.projection import keep_up
from jurat_telemetry import metrics
from jurat_telemetry.health import health
from jurat_views.database import open_database
from jurat_views.position import written_position
from jurat_views.releases import require_upgraded

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters


class ProjectorSettings(Settings):
    postgres_url: PostgresUrl
    keep_old_read_models: float = Field(600, ge=0)
    """Seconds for which the tables of another release may lag before they are dropped."""


async def serve(log: Log) -> None:
    settings = ProjectorSettings()
    reached: int | None = None

    async def check_postgres() -> None:
        nonlocal reached
        position = await written_position(database)
        reached = position.sequence if position else 0

    async def measure_lag(meters: "Meters") -> None:
        if reached is not None:
            behind = await log.head() - reached
            meters.lag.labels("read_models").set(max(0, behind))

    async with open_database(settings.postgres_url.get_secret_value(), connections=2) as database:
        with (
            health.depending_on("postgres", check_postgres),
            health.depending_on("read models", partial(require_upgraded, database)),
            health.heartbeat("projector") as loop,
            metrics.measuring(measure_lag),
        ):
            async with asyncio.TaskGroup() as group:
                group.create_task(keep_up(log, database, loop))
                group.create_task(drop_abandoned(database, settings.keep_old_read_models))
