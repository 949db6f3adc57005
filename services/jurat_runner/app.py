"""Runs the agent of each queued run, and appends how it ended. Also runs custom checks."""

import asyncio
import os
from contextlib import AsyncExitStack, aclosing, closing
from dataclasses import replace
from functools import cache

from jurat_bus import queues
from jurat_bus.log import Log, Stored
from jurat_bus.worker import Worker
from jurat_commands.stops import Stops
from jurat_domain.events import ChecksQueued, RunQueued
from jurat_domain.secrets import Secrets
from jurat_llm.models import Models
from jurat_runner.attempt import Shared
from jurat_runner.checks.stored import StoredRuns
from jurat_runner.environments.engines import connect_early
from jurat_runner.eviction import Eviction
from jurat_runner.preloading import preload_models
from jurat_runner.processes import Reaper
from jurat_runner.runner import Runner
from jurat_runner.settings import RunnerSettings


async def serve(log: Log) -> None:
    settings, stops = RunnerSettings(), Stops()
    with closing(Reaper()) as reaper:
        async with aclosing(Models()) as models, AsyncExitStack() as cleanup, stops.watching(log):
            secrets = Secrets(os.environ)
            shared = Shared(settings, models, secrets, reaper, cleanup, log)

            @cache
            def shared_in(project: str) -> Shared:
                return replace(shared, secrets=secrets.of_project(project), log=log.of(project))

            async def handle(stored: Stored, redelivered: bool) -> None:
                project = stored.project
                with shared.singleton(Eviction).working():
                    match event := stored.event:
                        case RunQueued():
                            await Runner(log.of(project), shared_in(project), stops).run(event, redelivered)
                        case ChecksQueued():
                            await StoredRuns(log.of(project), shared_in(project), stops).check(event)

            cleanup.callback(asyncio.create_task(preload_models(log, models)).cancel)
            if settings.containers == "kubernetes":
                cleanup.callback(asyncio.create_task(connect_early(shared)).cancel)
            worker = Worker(log, queues.RUNNER, handle, settings.capacity, only_project=settings.only_project)
            await worker.serve(settings.grace, models.waits)
