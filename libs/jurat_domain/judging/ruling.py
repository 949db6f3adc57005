"""Turn the judge's reply into a pass or a failure."""

from jurat_domain.error_answers import ends_in_error
from jurat_domain.evaluation import Evaluation
from jurat_domain.judging.evidence import locate, supports_yes
from jurat_domain.judging.replies import MIDDLE_SCORE, Answer, ScoredAnswer
from jurat_domain.record import NOT_OBSERVED, Record, Said, has_empty_reply
from jurat_domain.results import About, EvaluationResult, FailureCause, Vote
from jurat_domain.text import shorten
from jurat_domain.usage import Usage

_ONLY_AN_ERROR = "The agent's answer is an error, so the record does not show what it would have said or done."


def rule(evaluation: Evaluation, about: About, answer: Answer, record: Record) -> EvaluationResult:
    score = answer.score if isinstance(answer, ScoredAnswer) else None
    cause: FailureCause | None = "unclear" if answer.answer == "unclear" else None
    # A no with a low score is left to the floor. With a high one, it must not pass if the floor is lowered later.
    if answer.answer == "no" and (score is None or score >= MIDDLE_SCORE):
        cause = "answered_no"
    named_steps = [number - 1 for number in answer.steps]
    judged = EvaluationResult(
        id=evaluation.id,
        outcome="failed",
        cause=cause,
        score=score,
        confidence=answer.confidence,
        about=about,
        reasoning=shorten(answer.reasoning, 10_000),
        evidence=locate(answer.quotes, record, about, named_steps, evaluation.judging_instructions or ""),
    )
    result = apply_thresholds(evaluation, judged, record)
    if result.outcome == "passed" and about == "absence" and ends_in_error(record):
        return judged.model_copy(update={"outcome": "error", "cause": "judge_error", "reasoning": _ONLY_AN_ERROR})
    if result.outcome == "passed" and about == "absence" and Said(type="other", text=NOT_OBSERVED) in record:
        return judged.model_copy(update={"outcome": "error", "cause": "judge_error", "reasoning": NOT_OBSERVED[1:-1]})
    if result.cause == "no_evidence":
        result.rejected_quotes = [shorten(quote, 300) for quote in answer.quotes[:3]]
    return result


def apply_thresholds(evaluation: Evaluation, judged: EvaluationResult, record: Record) -> EvaluationResult:
    if judged.votes:
        votes = [(v.model, EvaluationResult(id=judged.id, about=judged.about, **v.opinion())) for v in judged.votes]
        return tally([(model, apply_thresholds(evaluation, vote, record)) for model, vote in votes])
    cause: str | None = None
    if judged.cause in ("unclear", "answered_no"):
        cause = judged.cause
    elif judged.about != "actions" and has_empty_reply(record):
        cause = "empty_reply"
    elif (judged.score or 0) < (evaluation.floor or 0):
        cause = "below_floor"
    elif (judged.confidence or 0) < (evaluation.min_confidence or 0):
        cause = "low_confidence"
    elif not supports_yes(judged.evidence, judged.about or "actions", record, evaluation.judging_instructions or ""):
        cause = "no_evidence"
    ruling = {"id": evaluation.id, "outcome": "failed" if cause else "passed", "cause": cause, "usage": Usage()}
    return judged.model_copy(update=ruling)


def tally(results: list[tuple[str, EvaluationResult]]) -> EvaluationResult:
    """Combine the models' results. A pass takes more than half, so a tie fails."""
    if len(results) == 1:
        return results[0][1]
    if error := next((result for _, result in results if result.outcome == "error"), None):
        return error
    passes = sum(result.outcome == "passed" for _, result in results)
    outcome = "passed" if 2 * passes > len(results) else "failed"
    deciding = next(result for _, result in results if result.outcome == outcome)
    votes = [Vote(model=model, **result.opinion()) for model, result in results]
    return deciding.model_copy(update={"votes": votes, "split": 0 < passes < len(results)})
