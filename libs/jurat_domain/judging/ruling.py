"""Turn the judge's reply into a pass or a failure."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from jurat_domain.base import Model, Percent
from jurat_domain.evaluation import Confidence, Evaluation
from jurat_domain.judging.evidence import locate, supports_yes
from jurat_domain.record import Record, has_empty_reply
from jurat_domain.results import About, EvaluationResult, FailureCause, Vote
from jurat_domain.text import shorten
from jurat_domain.usage import Usage

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
# Read a confidence of 85 as 0.85: small models often give it as a percentage.
_ANY_SCALE = BeforeValidator(lambda n: n / 100 if isinstance(n, int | float) and 10 <= n <= 100 else n)


class Classification(Model, extra="ignore"):
    about: Annotated[About, _ANY_CASE]


class Answer(Model, extra="ignore"):
    reasoning: str
    quotes: list[str]
    answer: Annotated[Literal["yes", "no", "unclear"], _ANY_CASE]
    confidence: Annotated[Confidence, _ANY_SCALE]


class ScoredAnswer(Answer):
    score: Percent


def rule(evaluation: Evaluation, about: About, answer: Answer, record: Record) -> EvaluationResult:
    score = answer.score if isinstance(answer, ScoredAnswer) else None
    cause: FailureCause | None = "unclear" if answer.answer == "unclear" else None
    if answer.answer == "no" and score is None:
        cause = "answered_no"
    judged = EvaluationResult(
        id=evaluation.id,
        outcome="failed",
        cause=cause,
        score=score,
        confidence=answer.confidence,
        about=about,
        reasoning=shorten(answer.reasoning, 10_000),
        evidence=locate(answer.quotes, record, about),
    )
    result = apply_thresholds(evaluation, judged, record)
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
    elif not supports_yes(judged.evidence, judged.about or "actions", record):
        cause = "no_evidence"
    ruling = {"id": evaluation.id, "outcome": "failed" if cause else "passed", "cause": cause, "usage": Usage()}
    return judged.model_copy(update=ruling)


def tally(results: list[tuple[str, EvaluationResult]]) -> EvaluationResult:
    """Combine the models' results. A pass takes more than half, so a tie fails."""
    if len(results) == 1:
        return results[0][1]
    passes = sum(result.outcome == "passed" for _, result in results)
    outcome = "passed" if 2 * passes > len(results) else "failed"
    deciding = next(result for _, result in results if result.outcome == outcome)
    votes = [Vote(model=model, **result.opinion()) for model, result in results]
    return deciding.model_copy(update={"votes": votes, "split": 0 < passes < len(results)})
