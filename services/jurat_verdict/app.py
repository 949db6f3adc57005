"""Gives each run its verdict, and keeps the standing (newest) verdict of each experiment and agent."""

from functools import cache

from jurat_bus import queues
from jurat_bus.log import Log, Stored
from jurat_bus.worker import Worker
from jurat_commands.deletions import erase_execution
from jurat_commands.plans import plan_of
from jurat_commands.stops import Stops
from jurat_domain.events import EvaluationJudged, ExecutionDeleted, ExecutionFinished, RunCompleted, RunEvent, RunFailed
from jurat_domain.refusals import NotFound
from jurat_verdict.endings import report_ending
from jurat_verdict.runs import RunVerdicts
from jurat_verdict.standings import Standings


async def serve(log: Log) -> None:
    stops = Stops()
    verdicts_of = cache(lambda project: RunVerdicts(log.of(project)))
    standings_of = cache(lambda project: Standings(log.of(project)))

    async def handle(stored: Stored, _redelivered: bool) -> None:
        project_log, verdicts = log.of(stored.project), verdicts_of(stored.project)
        match event := stored.event:
            case RunEvent() if await _is_deleted(project_log, stops, event.execution):
                await erase_execution(project_log, event.execution)  # A slow worker appended this late.
            case RunFailed():
                await verdicts.give_no_verdict(event)
                await report_ending(project_log, event)
            case RunCompleted():
                await report_ending(project_log, event)
            case EvaluationJudged():
                await verdicts.score_if_complete(event)
            case ExecutionFinished():
                await standings_of(stored.project).update(event)
            case ExecutionDeleted():
                await standings_of(stored.project).update(event)
                await erase_execution(project_log, event.execution)

    async with stops.watching(log):
        await Worker(log, queues.VERDICT, handle, capacity=1000).serve()


async def _is_deleted(log: Log, stops: Stops, execution: str) -> bool:
    """Ask the log only if the plan is gone. A plan that is still cached was deleted while `stops` watched."""
    try:
        await plan_of(log, execution)
    except NotFound:
        return await log.is_deleted(execution)
    return stops.was_just_deleted(execution)
