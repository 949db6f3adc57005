"""Reads the log in order, and commits each batch's changes and its last sequence in one transaction."""

import asyncio
from contextlib import aclosing, suppress
from itertools import takewhile

import structlog

from jurat_bus import subjects
from jurat_bus.log import Corrupt, Log, Newer, Stored
from jurat_bus.pull import Interrupted, in_order
from jurat_domain.events import Event, EventRejected
from jurat_domain.refusals import Unavailable
from jurat_telemetry.health import Loop
from jurat_views import releases
from jurat_views.catalog import project_catalog
from jurat_views.database import Database
from jurat_views.history import project_history
from jurat_views.position import advance, start_over, usable_position, writing
from jurat_views.statements import SCHEMA

logger = structlog.get_logger()

PAUSE_PER_EVENT, LONGEST_PAUSE = 0.001, 0.04
"""Pausing when caught up lets events gather, so that a run's row is written once per batch, not once per event."""
_NEWER_PAUSE = 5


async def keep_up(log: Log, database: Database, loop: Loop) -> None:
    while True:
        try:
            with suppress(Interrupted):
                await _project(log, database, await _resume(log, database), loop)
        except Unavailable as trouble:
            logger.warning("the read models wait", cause=str(trouble))
            await asyncio.sleep(0.2)


async def _resume(log: Log, database: Database) -> int:
    """Return the last sequence applied. If the tables are missing or came from another log, start a rebuild at 0."""
    async with writing(database) as connection:
        position = await usable_position(connection)
        if position and (not position.sequence or await log.id_at(position.sequence) == position.event_id):
            return position.sequence
        logger.info("building the read models from the start of the log")
        await releases.drop(connection, SCHEMA)
        await start_over(connection, whole_at=await log.head())
        return 0


async def _project(log: Log, database: Database, reached: int, loop: Loop) -> None:
    """Apply events until a rebuild resets the position or a later release's event comes up. Never skip that event."""
    async with aclosing(in_order(log.stream, [subjects.ALL], reached)) as batches:
        async for messages, at_end in batches:
            decoded = [await log.decode_any(message, records=False) for message in messages]
            batch = list(takewhile(lambda stored: not isinstance(stored.event, Newer), decoded))
            if not await _commit(database, batch, reached):
                return
            loop.beat()
            if len(batch) < len(decoded):
                logger.warning("the read models wait for a newer projector", sequence=decoded[len(batch)].sequence)
                await asyncio.sleep(_NEWER_PAUSE)
                return
            reached = batch[-1].sequence if batch else reached
            if at_end:
                await asyncio.sleep(min(LONGEST_PAUSE, PAUSE_PER_EVENT * len(batch)))


async def _commit(database: Database, batch: list[Stored], reached: int) -> bool:
    """Apply the events that no replica has applied yet. Return False if the tables were reset to before `reached`."""
    async with writing(database) as connection:
        position = await usable_position(connection)
        if position is None or position.sequence < reached:
            return False
        if new := [(stored.sequence, _event_of(stored)) for stored in batch if stored.sequence > position.sequence]:
            for sequence, event in new:
                await project_catalog(connection, sequence, event)
            await project_history(connection, new)
            await advance(connection, position, batch[-1].sequence, batch[-1].id)
    return True


def _event_of(stored: Stored) -> Event:
    """Return the event, or an EventRejected in place of a corrupt event."""
    if not isinstance(stored.event, Corrupt):
        return stored.event
    cause = f"this event of the log is corrupt, and was set aside: {stored.event.cause}"
    return EventRejected(
        at=stored.event.at, digest="", sender="log", source=stored.subject, id=str(stored.sequence), cause=cause
    )
