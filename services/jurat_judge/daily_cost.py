"""Keeps count of what an experiment's published runs cost to judge, so that all replicas share one daily limit."""

import asyncio

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import experiments
from jurat_domain.events import JudgeSpent
from jurat_domain.monitoring.spending import spent_on, why_paused
from jurat_domain.usage import Usage


class DailyCost:
    def __init__(self, log: Log, experiment: str) -> None:
        self._log, self._experiment = log, experiment
        self._unrecorded = Usage()
        self._recording = asyncio.Lock()

    async def why_paused(self) -> str | None:
        if (limit := await self._limit()) is None:
            return None
        last = await self._log.last(subjects.spending(self._experiment), JudgeSpent)
        return why_paused(spent_on(now().date(), last) + self._unrecorded, limit)

    async def add(self, usage: Usage) -> None:
        """Record the usage, in one event with any other that waits."""
        if not usage.tokens or await self._limit() is None:
            return
        self._unrecorded += usage
        async with self._recording:
            adding, self._unrecorded = self._unrecorded, Usage()
            while adding.tokens:
                last, sequence = await self._log.last_with_sequence(subjects.spending(self._experiment), JudgeSpent)
                at = now()
                spent = JudgeSpent(
                    at=at, experiment=self._experiment, day=at.date(), usage=spent_on(at.date(), last) + adding
                )
                if await self._log.append(spent, sequence):
                    return

    async def _limit(self) -> float | None:
        """Read today's limit and not a plan's, so that a change takes effect at once."""
        monitor = (await experiments.current(self._log, self._experiment)).monitor
        return monitor.max_daily_cost if monitor else None
