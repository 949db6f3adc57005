"""Fires schedules. At each due time, every replica tries to record the firing. The log accepts only the first."""

import asyncio
from contextlib import aclosing, suppress
from datetime import datetime

from jurat_bus import subjects
from jurat_bus.envelope import NewerEvent
from jurat_bus.log import Log, now
from jurat_bus.messages import follow_states
from jurat_bus.settings import LaunchSettings
from jurat_commands import firings
from jurat_domain.events import ScheduleEvent
from jurat_domain.schedules import SavedSchedule

_MAX_SLEEP_SECONDS = 30
"""Wake this often, in case the clock was changed or the machine was suspended."""


class ScheduleSettings(LaunchSettings):
    fire_schedules: bool = True


async def fire_schedules(log: Log) -> None:
    if not (settings := ScheduleSettings()).fire_schedules:
        return
    timers: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group, aclosing(follow_states(log, subjects.schedule("*"))) as states:
        async for stored in states:
            if task := timers.pop(stored.subject, None):
                task.cancel()
            if isinstance(stored.event, ScheduleEvent):
                timer = _fire_when_due(log.of(stored.project), stored.event.schedule, stored.sequence, settings.judge)
                timers[stored.subject] = group.create_task(timer)


async def _fire_when_due(log: Log, schedule: SavedSchedule, sequence: int, judge: str | None) -> None:
    """Launch the last firing's pending executions, wait until due, and record a new firing."""
    with suppress(NewerEvent):  # Leave a later release's event to a replica of that release.
        await firings.launch_pending(log, schedule, judge)
        while instant := await _wait_until_due(schedule):
            fired = await firings.next_firing(log, schedule, instant)
            if schedule.status == "active" or fired.schedule.status == "active":
                await log.append(fired, sequence)
                return
            schedule = schedule.changed(since=instant)  # It is still stopped, and one recorded refusal is enough.


async def _wait_until_due(schedule: SavedSchedule) -> datetime | None:
    """Return the instant that is due, or None at once if the schedule has no further one."""
    moment = now()
    while (instant := schedule.due(moment)) is None:
        if (upcoming := schedule.upcoming(moment)) is None:
            return None
        await asyncio.sleep(min(_MAX_SLEEP_SECONDS, (upcoming - now()).total_seconds()))
        moment = now()
    return instant
