"""Appends the verdict of a run."""

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.plans import plan_of
from jurat_domain.events import EvaluationJudged, RunFailed
from jurat_domain.progress import verdict_computed
from jurat_domain.results import EvaluationResult
from jurat_domain.scoring import Decision, decide_run


class RunVerdicts:
    def __init__(self, log: Log) -> None:
        self._log = log
        # A cache: a result that is missing here is looked for in the log.
        self._results: LRUCache[str, dict[int, EvaluationResult]] = LRUCache(2000)

    async def give_none(self, failed: RunFailed) -> None:
        plan = await plan_of(self._log, failed.execution)
        await self._log.append(verdict_computed(plan, failed.run_id, Decision("none", reason=failed.status), now()))

    async def score_if_complete(self, judged: EvaluationJudged) -> None:
        """Score the run if this was its last missing result."""
        plan = await plan_of(self._log, judged.execution)
        scenario = plan.slot(judged.slot).scenario
        positions = range(len(scenario.all_evaluations()))
        cached = self._results.setdefault(judged.run_id, {})
        cached[judged.position] = judged.result
        results = dict(cached)
        for position in reversed(positions):
            if position not in results:
                other = await self._log.last(subjects.run(judged.run_id, f"judged.{position}"), EvaluationJudged)
                if other is None or position in cached:
                    return  # That result's own handler comes later, and scores the run.
                results[position] = other.result
        self._results.pop(judged.run_id, None)
        decision = decide_run(scenario, [results[position] for position in positions])
        await self._log.append(verdict_computed(plan, judged.run_id, decision, now()))
