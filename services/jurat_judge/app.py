"""Checks the judge model at each launch, and judges each completed run."""

from contextlib import aclosing
from functools import cache

from jurat_bus import queues
from jurat_bus.log import Log, Stored
from jurat_bus.settings import WorkerSettings
from jurat_bus.worker import Worker
from jurat_commands.stops import Stops
from jurat_domain.events import ExecutionLaunched, RunCompleted
from jurat_judge.judge import JudgeService
from jurat_llm.models import Models


async def serve(log: Log) -> None:
    settings, stops = WorkerSettings(), Stops()
    async with aclosing(Models()) as models, stops.watching(log):
        judge_of = cache(lambda project: JudgeService(log.of(project), models, stops))

        async def handle(stored: Stored, _redelivered: bool) -> None:
            match event := stored.event:
                case ExecutionLaunched():
                    await judge_of(stored.project).check_models(event)
                case RunCompleted():
                    await judge_of(stored.project).judge(event)

        worker = Worker(log, queues.JUDGE, handle, settings.capacity, records=True, only_project=settings.only_project)
        await worker.serve(settings.grace, models.waits)
