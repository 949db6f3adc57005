"""Labels an evaluation's result as right or wrong."""

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.deletions import erase_execution
from jurat_commands.plans import plan_of, require_not_deleted
from jurat_domain.events import EvaluationJudged, EvaluationLabelled
from jurat_domain.judging.review import LabelRequest
from jurat_domain.keys import Key
from jurat_domain.plan import split_run_id
from jurat_domain.refusals import Conflict, NotFound, suggestion
from jurat_domain.run import Label, PlacedResult


async def label_result(
    log: Log, key: Key, run: str, evaluation: str, request: LabelRequest | None, keep_note: bool = False
) -> PlacedResult:
    """Set the label, or clear it if `request` is None. With `keep_note`, the earlier label's note stays."""
    key.require("editor", "label a result")
    judged = await _judged(log, run, evaluation)
    label = request.model_dump() if request else {}
    event = EvaluationLabelled(at=now(), run_id=run, position=judged.position, labelled_by=key.name, **label)
    while True:
        earlier, sequence = await log.last_with_sequence(subjects.of(event), EvaluationLabelled)
        if request and keep_note:
            event.note = earlier.note if earlier else None
        if await log.append(event, after=sequence):
            break
    # If the execution was deleted meanwhile, erase the label just written.
    if await log.is_deleted(event.execution):
        await erase_execution(log, event.execution)
    return PlacedResult(position=judged.position, label=Label.of(event), **vars(judged.result))


async def _judged(log: Log, run: str, evaluation: str) -> EvaluationJudged:
    execution, slot = split_run_id(run)
    await require_not_deleted(log, execution)
    plan = await plan_of(log, execution)
    if slot >= plan.total:
        raise NotFound(f"there is no run '{run}'")
    ids = [each.id for each in plan.slot(slot).scenario.all_evaluations()]
    if evaluation not in ids:
        raise NotFound(f"the run '{run}' has no evaluation '{evaluation}'{suggestion(evaluation, ids)}")
    judged = await log.last(subjects.run(run, f"judged.{ids.index(evaluation)}"), EvaluationJudged)
    if judged is None or judged.result.outcome == "error":
        raise Conflict(f"'{evaluation}' has neither passed nor failed in the run '{run}', so there is nothing to label")
    return judged
