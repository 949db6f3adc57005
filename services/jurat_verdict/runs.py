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
        self._result_cache: LRUCache[str, dict[int, EvaluationResult]] = LRUCache(2000)

    async def give_no_verdict(self, failed: RunFailed) -> None:
        plan = await plan_of(self._log, failed.execution)
        await self._log.append(verdict_computed(plan, failed.run_id, Decision("none", reason=failed.status), now()))

    async def score_if_complete(self, judged: EvaluationJudged) -> None:
        plan = await plan_of(self._log, judged.execution)
        scenario = plan.slot(judged.slot).scenario
        positions = range(len(scenario.all_evaluations()))
        cached = self._result_cache.setdefault(judged.run_id, {})
        cached[judged.position] = judged.result
        results = dict(cached)
        for position in reversed(positions):
            if position not in results:
                other = await self._log.last(subjects.run(judged.run_id, f"judged.{position}"), EvaluationJudged)
                if other is None or position in cached:
                    return  # The handler of the result at `position` will score the run.
                results[position] = other.result
        self._result_cache.pop(judged.run_id, None)
        decision = decide_run(scenario, [results[position] for position in positions])
        await self._log.append(verdict_computed(plan, judged.run_id, decision, now()))
