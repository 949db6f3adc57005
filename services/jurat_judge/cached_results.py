"""Reuse the parent execution's answer if the record, question and judge are unchanged."""

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.plans import plan_of
from jurat_domain.evaluation import Evaluation
from jurat_domain.events import EvaluationJudged, RunCompleted
from jurat_domain.judging.ruling import apply_thresholds
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.redo import same_question
from jurat_domain.refusals import NotFound
from jurat_domain.results import EvaluationResult


async def cached_result(log: Log, plan: Plan, run: RunCompleted, evaluation: Evaluation) -> EvaluationResult | None:
    if run.copied_from is None:
        return None
    execution, slot = split_run_id(run.copied_from)
    try:
        parent = await plan_of(log, execution)
    except NotFound:  # It has been deleted.
        return None
    if parent.judge != plan.judge:
        return None
    for position, earlier in enumerate(parent.slot(slot).scenario.all_evaluations()):
        if same_question(earlier, evaluation):
            judged = await log.last(subjects.run(run.copied_from, f"judged.{position}"), EvaluationJudged)
            if judged and judged.result.outcome != "error":
                return apply_thresholds(evaluation, judged.result, run.record)
    return None
