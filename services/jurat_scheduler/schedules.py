"""Fires schedules. Every replica tries each instant, and the log takes the first."""

import asyncio
from contextlib import suppress

from jurat_bus import subjects
from jurat_bus.log import Log, now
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
    news: dict[str, tuple[SavedSchedule, int]] = {}
    async with asyncio.TaskGroup() as group:
        async for batch, at_end in log.follow([subjects.schedule("*")], after=0):
            for stored in batch:
                if isinstance(stored.event, ScheduleEvent):
                    news[stored.event.schedule.id] = stored.event.schedule, stored.sequence
            while at_end and news:
                id_, state = news.popitem()
                if id_ not in tended:
                    tended[id_] = asyncio.Queue()
                    group.create_task(_tend(log, tended[id_], settings.judge))
                tended[id_].put_nowait(state)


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
