"""Gives each run its verdict, and keeps the standing (newest) verdict of each experiment and agent."""

from jurat_bus import queues
from jurat_bus.log import Log, Stored
from jurat_bus.worker import Worker
from jurat_commands.deletions import erase_runs
from jurat_commands.stops import Stops
from jurat_domain.events import EvaluationJudged, ExecutionDeleted, ExecutionFinished, RunCompleted, RunEvent, RunFailed
from jurat_verdict.endings import report_ending
from jurat_verdict.runs import RunVerdicts
from jurat_verdict.standings import Standings


async def serve(log: Log) -> None:
    verdicts, standings, stops = RunVerdicts(log), Standings(log), Stops()

    async def handle(stored: Stored, _redelivered: bool) -> None:
        match event := stored.event:
            case RunEvent() if event.execution in stops.deleted:
                await erase_runs(log, event.execution)  # A slow worker appended this after the deletion.
            case RunCompleted():
                await report_ending(log, event)
            case RunFailed():
                await verdicts.give_no_verdict(event)
                await report_ending(log, event)
            case EvaluationJudged():
                await verdicts.score_if_complete(event)
            case ExecutionFinished():
                await standings.update(event)
            case ExecutionDeleted():
                await erase_runs(log, event.execution)
                await standings.update(event)

    async with stops.watching(log):
        await Worker(log, queues.VERDICT, handle, capacity=1000).serve()
