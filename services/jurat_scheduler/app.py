"""Takes each execution from its launch to its end. Also fires schedules and triggers, and deletes old executions.

A replica leaves the launch event unacknowledged until the execution ends, so another takes over if it dies.
"""

import asyncio
from contextlib import suppress
from functools import cache

from jurat_bus import queues
from jurat_bus.log import Log, Stored
from jurat_bus.subscriber import Subscriber
from jurat_bus.worker import Worker
from jurat_commands.imports import discard_uploads
from jurat_domain.events import ExecutionLaunched
from jurat_domain.refusals import NotFound
from jurat_scheduler.coordinator import ExecutionCoordinator
from jurat_scheduler.previous import compare_with_previous
from jurat_scheduler.retention import delete_old
from jurat_scheduler.router import EventRouter
from jurat_scheduler.schedules import fire_schedules
from jurat_scheduler.triggers import Triggers
from jurat_scheduler.uploads import discard_abandoned_uploads

LIVE_EXECUTIONS = 10_000


async def serve(log: Log) -> None:
    router = EventRouter(log)
    agent_changes = Subscriber(log, queues.TRIGGERS, capacity=100)
    triggers_of = cache(lambda project: Triggers(log.of(project)))

    @agent_changes.on
    async def launch_triggered(stored: Stored) -> None:
        await triggers_of(stored.project).launch_for(stored)

    async def coordinate(stored: Stored, _redelivered: bool) -> None:
        if isinstance(launch := stored.event, ExecutionLaunched):
            project_log = log.of(stored.project)
            await ExecutionCoordinator(project_log, launch).run(router, since=stored.sequence)
            for previous in launch.plan.previous:
                with suppress(NotFound):  # One of the two has been deleted.
                    await compare_with_previous(project_log, launch, previous)
            if launch.plan.origin == "upload":
                await discard_uploads(project_log, launch.execution)

    async with asyncio.TaskGroup() as group:
        group.create_task(router.follow(after=await log.head()))
        group.create_task(Worker(log, queues.SCHEDULER, coordinate, LIVE_EXECUTIONS).serve())
        group.create_task(agent_changes.serve())
        group.create_task(fire_schedules(log))
        group.create_task(delete_old(log))
        group.create_task(discard_abandoned_uploads(log))
