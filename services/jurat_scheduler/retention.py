"""Deletes executions `retention_days` after they end."""

import asyncio
from datetime import timedelta

from pydantic import Field

from jurat_bus import subjects
from jurat_bus.envelope import NewerEvent
from jurat_bus.log import Log, now
from jurat_bus.settings import Settings
from jurat_commands import deletions
from jurat_domain.events import ExecutionFinished
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict

_RETENTION = Key(id="retention", name="retention", role="editor")


class RetentionSettings(Settings):
    retention_days: float | None = Field(None, gt=0, le=36_500)
    """By default, nothing is deleted."""


async def delete_old(log: Log) -> None:
    if (days := RetentionSettings().retention_days) is None:
        return
    async for batch, _ in log.follow([subjects.execution("*", "finished")], after=0):
        for finished in (stored.event for stored in batch if isinstance(stored.event, ExecutionFinished)):
            while (left := (finished.at + timedelta(days) - now()).total_seconds()) > 0:
                await asyncio.sleep(min(left, 60))
            while not await log.is_deleted(finished.execution):
                try:
                    await deletions.delete(log, _RETENTION, finished.execution)
                except (Conflict, NewerEvent):  # Wait for confirming re-runs, or for a later release.
                    await asyncio.sleep(1)
