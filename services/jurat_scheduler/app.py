"""One replica holds an execution's launch for as long as it runs. If it dies, another gets the launch."""

import asyncio

from jurat_bus import queues
from jurat_bus.log import Log, Stored
from jurat_domain.events import ExecutionLaunched
from jurat_scheduler.coordinator import ExecutionCoordinator
from jurat_scheduler.previous import compare_with_previous
from jurat_scheduler.retention import delete_old
from jurat_scheduler.router import EventRouter
from jurat_scheduler.schedules import fire_schedules
from jurat_scheduler.triggers import pull_triggers

LIVE_EXECUTIONS = 10_000


async def serve(log: Log) -> None:
    news = EventRouter(log)

    async def conduct(stored: Stored, _again: bool) -> None:
        if isinstance(launch := stored.event, ExecutionLaunched):
            await ExecutionCoordinator(log, launch).conduct(news, since=stored.sequence)
            for previous in launch.plan.previous:
                await compare_with_previous(log, launch, previous)

    async with asyncio.TaskGroup() as group:
        group.create_task(news.follow(after=await log.head()))
        for duty in (fire_schedules, pull_triggers, delete_old):
            group.create_task(duty(log))
        group.create_task(queues.work(log, queues.SCHEDULER, conduct, capacity=LIVE_EXECUTIONS))
