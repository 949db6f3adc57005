"""A run that did not complete gets `none`. One that did gets its verdict with its last result.

A finished or deleted execution may give its experiment a new standing verdict.
"""

from cachetools import LRUCache

from jurat_bus import queues, subjects
from jurat_bus.log import Log, Stored, now
from jurat_commands.deletions import erase_runs
from jurat_commands.plans import plan_of
from jurat_commands.stops import Stops
from jurat_domain.events import EvaluationJudged, ExecutionDeleted, ExecutionFinished, RunEnded, RunEvent, RunFailed
from jurat_domain.progress import verdict_computed
from jurat_domain.results import EvaluationResult
from jurat_domain.scoring import Decision, decide_run
from jurat_verdict.endings import report_ending
from jurat_verdict.standings import Standings


async def serve(log: Log) -> None:
    verdicts, stops = Verdicts(log), Stops()

    async def handle(stored: Stored, _again: bool) -> None:
        event = stored.event
        # Whatever a slow worker appends to a deleted execution ends in an event that comes by here.
        if isinstance(event, RunEvent) and event.execution in stops.deleted:
            await erase_runs(log, event.execution)
        else:
            await verdicts.handle(stored)
        if isinstance(event, RunEnded):
            await report_ending(log, event)

    async with stops.watching(log):
        await queues.work(log, queues.VERDICT, handle, capacity=1000, grace=1)


class Verdicts:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._standings = Standings(log)
        # Only saves reads: whatever is missing here is looked for in the log.
        self._heard: LRUCache[str, dict[int, EvaluationResult]] = LRUCache(2000)

    async def handle(self, stored: Stored) -> None:
        match event := stored.event:
            case RunFailed():
                plan = await plan_of(self._log, event.execution)
                decision = Decision("none", reason=event.status)
                await self._log.append(verdict_computed(plan, event.run_id, decision, now()))
            case EvaluationJudged():
                await self._on_result(event)
            case ExecutionFinished():
                await self._standings.update(event)
            case ExecutionDeleted():
                await erase_runs(self._log, event.execution)
                await self._standings.update(event)

    async def _on_result(self, judged: EvaluationJudged) -> None:
        plan = await plan_of(self._log, judged.execution)
        scenario = plan.slot(judged.slot).scenario
        positions = range(len(scenario.all_evaluations()))
        heard = self._heard.setdefault(judged.run_id, {})
        heard[judged.position] = judged.result
        results = dict(heard)
        for position in reversed(positions):
            if position not in results:
                other = await self._log.last(subjects.run(judged.run_id, f"judged.{position}"), EvaluationJudged)
                if other is None or position in heard:
                    return  # That result's own handler comes later, and goes on from here.
                results[position] = other.result
        self._heard.pop(judged.run_id, None)
        decision = decide_run(scenario, [results[position] for position in positions])
        await self._log.append(verdict_computed(plan, judged.run_id, decision, now()))
