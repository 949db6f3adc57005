"""Gives each run its verdict, and keeps the standing (newest) verdict of each experiment and agent."""

from jurat_bus import queues
from jurat_bus.log import Log
from jurat_bus.subscriber import Subscriber
from jurat_commands.deletions import erase_runs
from jurat_commands.stops import Stops
from jurat_domain.events import EvaluationJudged, ExecutionDeleted, ExecutionFinished, RunCompleted, RunEvent, RunFailed
from jurat_verdict.endings import report_ending
from jurat_verdict.runs import RunVerdicts
from jurat_verdict.standings import Standings


async def serve(log: Log) -> None:
    verdicts, standings, stops = RunVerdicts(log), Standings(log), Stops()
    subscriber = Subscriber(log, queues.VERDICT, capacity=1000)

    async def erase_late_event(event: RunEvent) -> None:
        """Erase what a slow worker appended after the deletion. Its last event always reaches this queue."""
        await erase_runs(log, event.execution)

    subscriber.on(erase_late_event, when=lambda event: event.execution in stops.deleted)

    @subscriber.on
    async def count_completed_run(event: RunCompleted) -> None:
        await report_ending(log, event)

    @subscriber.on
    async def close_failed_run(event: RunFailed) -> None:
        await verdicts.give_no_verdict(event)
        await report_ending(log, event)

    @subscriber.on
    async def score_run(event: EvaluationJudged) -> None:
        await verdicts.score_if_complete(event)

    @subscriber.on
    async def update_standing(event: ExecutionFinished) -> None:
        await standings.update(event)

    @subscriber.on
    async def forget_execution(event: ExecutionDeleted) -> None:
        await erase_runs(log, event.execution)
        await standings.update(event)

    async with stops.watching(log):
        await subscriber.serve()
