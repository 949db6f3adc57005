"""Deletes executions `retention_days` after they end, and an experiment's revisions that long after the next."""

import asyncio
from datetime import timedelta

from pydantic import Field

from jurat_bus import subjects
from jurat_bus.envelope import NewerEvent
from jurat_bus.erasing import erase
from jurat_bus.log import Log, Stored, now
from jurat_bus.settings import Settings
from jurat_commands import deletions
from jurat_domain.events import ExecutionFinished, ExperimentSaved, ExperimentWithdrawn
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict

_RETENTION = Key(id="retention", name="retention", role="editor")
_EXPIRING = (ExecutionFinished, ExperimentSaved, ExperimentWithdrawn)


class RetentionSettings(Settings):
    retention_days: float | None = Field(None, gt=0, le=36_500)
    """By default, nothing is deleted."""


async def delete_old(log: Log) -> None:
    if (days := RetentionSettings().retention_days) is None:
        return
    patterns = subjects.in_all_projects(subjects.patterns(*_EXPIRING))
    async for batch, _ in log.follow(patterns, after=0):
        for stored in (each for each in batch if isinstance(each.event, _EXPIRING)):
            while (left := (stored.event.at + timedelta(days) - now()).total_seconds()) > 0:
                await asyncio.sleep(min(left, 60))
            await _expire(log.of(stored.project), stored)


async def _expire(log: Log, stored: Stored) -> None:
    """Delete a finished execution, or the revisions that a save has replaced."""
    if isinstance(event := stored.event, ExperimentSaved | ExperimentWithdrawn):
        await erase(log, stored.subject, before=stored.sequence)
    elif isinstance(event, ExecutionFinished):
        while not await log.is_deleted(event.execution):
            try:
                # Erase here too, or a long backlog of deletions would fill the verdict service.
                for execution in await deletions.delete(log, _RETENTION, event.execution):
                    await deletions.erase_execution(log, execution)
            except (Conflict, NewerEvent):  # Wait for confirming re-runs, or for a later release.
                await asyncio.sleep(1)
