"""Each batch is committed with its position. Read models that do not match the log are rebuilt."""

import asyncio
from contextlib import aclosing
from typing import TYPE_CHECKING

import structlog
from pydantic import ValidationError

from jurat_bus import subjects
from jurat_bus.log import Log, Stored
from jurat_bus.pull import Interrupted, in_order
from jurat_bus.settings import PostgresUrl, Settings
from jurat_domain.events import Event, ExecutionLaunched, ExperimentSaved
from jurat_domain.plan import Plan
from jurat_domain.refusals import Unavailable
from jurat_telemetry import metrics
from jurat_telemetry.health import Loop, health
from jurat_views.catalog import project_catalog
from jurat_views.database import Database, open_database
from jurat_views.history import project_history
from jurat_views.position import Position, advance, read_position, start_over, usable_position, writing

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters

logger = structlog.get_logger()

PAUSE_PER_EVENT, LONGEST_PAUSE = 0.001, 0.04
"""Under load, a wait makes batches larger, and a run is then written once and not for each of its events."""


class ProjectorSettings(Settings):
    postgres_url: PostgresUrl


async def serve(log: Log) -> None:
    reached: int | None = None

    async def ask_postgres() -> None:
        nonlocal reached
        async with database.connection() as connection:
            position = await usable_position(connection)
        reached = position.sequence if position else 0

    async def measure_lag(meters: "Meters") -> None:
        if reached is not None:
            behind = await log.head() - reached
            meters.lag.labels("read_models").set(max(0, behind))

    # The second connection is opened only for the ops port.
    async with open_database(ProjectorSettings().postgres_url.get_secret_value(), connections=2) as database:
        with (
            health.needing("postgres", ask_postgres),
            health.heartbeat("projector") as loop,
            metrics.measuring(measure_lag),
        ):
            await _keep_up(log, database, loop)


async def _keep_up(log: Log, database: Database, loop: Loop) -> None:
    while True:
        try:
            await _project(log, database, await _resume(log, database), loop)
        except Interrupted:
            pass
        except Unavailable as trouble:
            logger.warning("the read models wait", cause=str(trouble))
            await asyncio.sleep(0.2)


async def _resume(log: Log, database: Database) -> int:
    async with writing(database) as connection:
        position = await usable_position(connection)
        if position and await _matches(log, position):
            return position.sequence
        logger.info("building the read models from the start of the log")
        await start_over(connection, whole_at=await log.head())
        return 0


async def _matches(log: Log, position: Position) -> bool:
    """False after the log was restored to an earlier state, or replaced."""
    return not position.sequence or await log.id_at(position.sequence) == position.event_id


async def _project(log: Log, database: Database, reached: int, loop: Loop) -> None:
    """Returns when somebody has set the position back."""
    async with aclosing(in_order(log.stream, [subjects.ALL], reached)) as batches:
        async for messages, at_end in batches:
            batch = [await log.decode(message, records=False) for message in messages]
            try:
                committed = await _commit(database, batch, reached)
            except ValidationError:
                committed = await _commit(database, [_bare_if_unreadable(stored) for stored in batch], reached)
            if not committed:
                return
            loop.turn()
            reached = batch[-1].sequence if batch else reached
            if at_end:
                await asyncio.sleep(min(LONGEST_PAUSE, PAUSE_PER_EVENT * len(batch)))


def _bare_if_unreadable(stored: Stored) -> Stored:
    """As `Log.decode` does. It leaves a long list of scenarios unparsed, and so cannot tell."""
    match stored.event:
        case ExperimentSaved(experiment=experiment) | ExecutionLaunched(plan=Plan(experiment=experiment)):
            try:
                list(experiment.scenarios)
            except ValidationError as error:
                logger.error("skipped an unreadable event", sequence=stored.sequence, cause=str(error)[:500])
                return Stored(stored.sequence, stored.id, Event(at=stored.event.at))
    return stored


async def _commit(database: Database, batch: list[Stored], reached: int) -> bool:
    async with writing(database) as connection:
        position = await read_position(connection)
        if position.sequence < reached:
            return False
        # Another replica may have been quicker.
        if news := [(stored.sequence, stored.event) for stored in batch if stored.sequence > position.sequence]:
            await project_catalog(connection, news)
            await project_history(connection, news)
            await advance(connection, batch[-1].sequence, batch[-1].id)
    return True
