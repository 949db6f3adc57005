"""Fires schedules. Every replica tries each instant, and the log takes the first."""

import asyncio
from contextlib import aclosing, suppress

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_bus.messages import follow_states
from jurat_bus.settings import LaunchSettings
from jurat_commands import firings
from jurat_domain.events import ScheduleEvent
from jurat_domain.schedules import SavedSchedule

LOOK_AT_CLOCK = 30
"""Seconds. A timer notices neither a clock that is set nor a machine that sleeps."""

States = asyncio.Queue[tuple[SavedSchedule, int]]


class ScheduleSettings(LaunchSettings):
    fire_schedules: bool = True


async def fire_schedules(log: Log) -> None:
    if not (settings := ScheduleSettings()).fire_schedules:
        return
    tended: dict[str, States] = {}
    async with asyncio.TaskGroup() as group, aclosing(follow_states(log, subjects.schedule("*"))) as states:
        async for stored in states:
            if isinstance(stored.event, ScheduleEvent):
                schedule = stored.event.schedule
                if schedule.id not in tended:
                    tended[schedule.id] = asyncio.Queue()
                    group.create_task(_tend(log, tended[schedule.id], settings.judge))
                tended[schedule.id].put_nowait((schedule, stored.sequence))


async def _tend(log: Log, states: States, judge: str | None) -> None:
    while True:
        schedule, sequence = await states.get()
        await firings.complete(log, schedule, judge)
        while states.empty():
            moment = now()
            if instant := schedule.due(moment):
                # Won or lost, the schedule's next state comes from the log.
                await log.append(await firings.decide(log, schedule, instant), sequence)
                break
            upcoming = schedule.upcoming(moment)
            left = min(LOOK_AT_CLOCK, (upcoming - now()).total_seconds()) if upcoming else None
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    schedule, sequence = await states.get()
                await firings.complete(log, schedule, judge)
