"""Keeps an assembler at work for each monitor that has spans waiting."""

import asyncio

import structlog

from jurat_bus import spans
from jurat_bus.log import Log
from jurat_bus.settings import LaunchSettings, WorkerSettings
from jurat_domain.secrets import Secrets

logger = structlog.get_logger()

_LOOK_SECONDS = 0.5
_RETRY_SECONDS = 5


async def assemble_traces(log: Log, secrets: Secrets) -> None:
    default_judge, only_project = LaunchSettings().judge, WorkerSettings().only_project
    at_work: set[spans.Monitored] = set()

    async def assemble(monitored: spans.Monitored) -> None:
        # Import late: most installations take no traces.
        from jurat_importer.assembler import Assembler
        from jurat_importer.trace_runs import TraceRuns

        project_log = log.of(monitored.project)
        runs = TraceRuns(project_log, monitored.experiment, monitored.agent, secrets, default_judge)
        try:
            await Assembler(project_log, runs).run()
        except Exception:
            logger.exception("traces wait; they will be tried again", **monitored._asdict())
            await asyncio.sleep(_RETRY_SECONDS)
        at_work.remove(monitored)

    async with asyncio.TaskGroup() as group:
        while True:
            for monitored in set(await spans.waiting(log)) - at_work:
                if only_project in (None, monitored.project):
                    at_work.add(monitored)
                    group.create_task(assemble(monitored))
            await asyncio.sleep(_LOOK_SECONDS)
