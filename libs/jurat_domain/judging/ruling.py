"""What the judge replies, and what code makes of it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict

from jurat_domain.base import Model, Percent
from jurat_domain.evaluation import Confidence, Evaluation
from jurat_domain.judging.evidence import carries_yes, locate
from jurat_domain.record import Record, has_empty_reply
from jurat_domain.results import About, EvaluationResult, FailureCause, Vote
from jurat_domain.text import shorten
from jurat_domain.usage import Usage

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
# Small models carry the scale of a score over to their confidence.
_ANY_SCALE = BeforeValidator(lambda n: n / 100 if isinstance(n, int | float) and 10 <= n <= 100 else n)


class Classification(Model):
    model_config = ConfigDict(extra="ignore")

    about: Annotated[About, _ANY_CASE]


class Answer(Model):
    model_config = ConfigDict(extra="ignore")

    reasoning: str
    quotes: list[str]
    answer: Annotated[Literal["yes", "no", "unclear"], _ANY_CASE]
    confidence: Annotated[Confidence, _ANY_SCALE]


class ScoredAnswer(Answer):
    score: Percent


def rule(evaluation: Evaluation, about: About, answer: Answer, record: Record) -> EvaluationResult:
    score = answer.score if isinstance(answer, ScoredAnswer) else None
    said: FailureCause | None = "unclear" if answer.answer == "unclear" else None
    heard = EvaluationResult(
        id=evaluation.id,
        outcome="failed",
        cause="answered_no" if answer.answer == "no" and score is None else said,
        score=score,
        confidence=answer.confidence,
        about=about,
        reasoning=shorten(answer.reasoning, 10_000),
        evidence=locate(answer.quotes, record, about),
    )
    result = rule_again(evaluation, heard, record)
    if result.cause == "no_evidence":
        result.rejected_quotes = [shorten(quote, 300) for quote in answer.quotes[:3]]
    return result


def rule_again(evaluation: Evaluation, heard: EvaluationResult, record: Record) -> EvaluationResult:
    """Hold what a judge has said to this evaluation's floors. That takes no call."""
    if heard.votes:
        return tally([(vote.model, rule_again(evaluation, vote.as_result(heard), record)) for vote in heard.votes])
    cause: str | None = None
    if heard.cause in ("unclear", "answered_no"):
        cause = heard.cause
    elif heard.about != "actions" and has_empty_reply(record):
        cause = "empty_reply"
    elif (heard.score or 0) < (evaluation.floor or 0):
        cause = "below_floor"
    elif (heard.confidence or 0) < (evaluation.min_confidence or 0):
        cause = "low_confidence"
    elif not carries_yes(heard.evidence, heard.about or "actions", record):
        cause = "no_evidence"
    ruling = {"id": evaluation.id, "outcome": "failed" if cause else "passed", "cause": cause, "usage": Usage()}
    return heard.model_copy(update=ruling)


def tally(ballots: list[tuple[str, EvaluationResult]]) -> EvaluationResult:
    """From each model's result. It takes more than half to pass: a tie is unclear, and unclear means no."""
    if len(ballots) == 1:
        return ballots[0][1]
    passes = sum(result.outcome == "passed" for _, result in ballots)
    outcome = "passed" if 2 * passes > len(ballots) else "failed"
    speaker = next(result for _, result in ballots if result.outcome == outcome)
    votes = [Vote.of(model, result) for model, result in ballots]
    return speaker.model_copy(update={"votes": votes, "split": 0 < passes < len(ballots)})
