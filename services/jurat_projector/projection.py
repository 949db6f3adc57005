"""Reads the log in order, and commits each batch's changes and its last sequence in one transaction."""

import asyncio
from contextlib import aclosing, suppress
from itertools import takewhile

import structlog

from jurat_bus import subjects
from jurat_bus.integrity import recovery_of, require_whole
from jurat_bus.log import Corrupt, Log, Newer, Stored
from jurat_bus.pull import Interrupted, in_order
from jurat_domain.events import Event, EventRejected, ExecutionLaunched, ExperimentSaved, RunEvent
from jurat_domain.refusals import Damaged, Unavailable
from jurat_telemetry.health import Loop
from jurat_views import releases
from jurat_views.catalog import project_catalog
from jurat_views.database import Database
from jurat_views.entries import entries_of
from jurat_views.history import project_history
from jurat_views.position import advance, start_over, usable_position, writing

logger = structlog.get_logger()

PAUSE_PER_EVENT, LONGEST_PAUSE = 0.001, 0.04
"""Pausing when caught up lets events gather, so that a run's row is written once per batch, not once per event."""
_NEWER_PAUSE = 5
_DAMAGE_PAUSE = 1


async def keep_up(log: Log, database: Database, loop: Loop) -> None:
    while True:
        try:
            with suppress(Interrupted):
                recovery = await recovery_of(log)
                await _project(log, database, recovery, await _resume(log, database, recovery), loop)
        except Damaged as damage:
            logger.error("the read models are kept as they are", cause=str(damage))
            loop.beat()
            await asyncio.sleep(_DAMAGE_PAUSE)
        except Unavailable as trouble:
            logger.warning("the read models wait", cause=str(trouble))
            await asyncio.sleep(0.2)


async def _resume(log: Log, database: Database, recovery: str) -> int:
    """Return the last sequence applied. Start a rebuild at 0 if there are no tables, or the log has been recovered."""
    await require_whole(log, await releases.checkpoints(database))
    async with writing(database) as connection:
        position = await usable_position(connection)
        if position and position.recovery == recovery:
            return position.sequence
        logger.info("building the read models from the start of the log")
        for schema, other in (await releases.all_positions(connection)).items():
            if other.recovery != recovery:
                await releases.drop(connection, schema)
        await start_over(connection, await log.head(), recovery)
        return 0


async def _project(log: Log, database: Database, recovery: str, reached: int, loop: Loop) -> None:
    """Apply events until a rebuild begins, a loss is accepted, or a later release's event comes up."""
    async with aclosing(in_order(log.stream, [subjects.ALL], reached)) as batches:
        async for messages, at_end in batches:
            if not messages and await recovery_of(log) != recovery:
                return
            decoded = [await log.decode_any(message, records=False) for message in messages]
            batch = list(takewhile(lambda stored: not isinstance(stored.event, Newer), decoded))
            if not await _commit(log, database, batch, reached):
                return
            loop.beat()
            if len(batch) < len(decoded):
                logger.warning("the read models wait for a newer projector", sequence=decoded[len(batch)].sequence)
                await asyncio.sleep(_NEWER_PAUSE)
                return
            reached = batch[-1].sequence if batch else reached
            if at_end:
                await asyncio.sleep(min(LONGEST_PAUSE, PAUSE_PER_EVENT * len(batch)))


async def _commit(log: Log, database: Database, batch: list[Stored], reached: int) -> bool:
    """Apply the events that no replica has applied yet. Return False if the tables were reset to before `reached`."""
    events = [(stored.sequence, stored.project, _event_of(stored)) for stored in batch]
    is_slow = any(isinstance(stored.event, ExecutionLaunched | ExperimentSaved) for stored in batch)
    entries = await asyncio.to_thread(entries_of, events) if is_slow else entries_of(events)
    async with writing(database) as connection:
        position = await usable_position(connection)
        if position is None or position.sequence < reached:
            return False
        if new := [entry for entry in entries if entry.sequence > position.sequence]:
            for entry in new:
                if not isinstance(entry.event, RunEvent):
                    await project_catalog(connection, entry)
            await project_history(connection, new)
            if not position.whole:  # NATS may find damage only as it reads. The old tables then know more.
                await require_whole(log)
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
