"""What the judge replies, and what code makes of it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict

from jurat_domain.base import Model, Percent
from jurat_domain.evaluation import Confidence, Evaluation
from jurat_domain.evidence import carries_yes, locate
from jurat_domain.record import Record
from jurat_domain.results import About, EvaluationResult, FailureCause
from jurat_domain.text import shorten

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
# Small models carry the scale of a score over to their confidence.
_ANY_SCALE = BeforeValidator(lambda n: n / 100 if isinstance(n, int | float) and 10 <= n <= 100 else n)


class Classification(Model):
    model_config = ConfigDict(extra="ignore")

    about: Annotated[About, _ANY_CASE]


class Answer(Model):
    model_config = ConfigDict(extra="ignore")

    quotes: list[str]
    reasoning: str
    answer: Annotated[Literal["yes", "no", "unclear"], _ANY_CASE]
    confidence: Annotated[Confidence, _ANY_SCALE]


class ScoredAnswer(Answer):
    score: Percent


def rule(evaluation: Evaluation, about: About, answer: Answer, record: Record) -> EvaluationResult:
    evidence = locate(answer.quotes, record, about)
    score = answer.score if isinstance(answer, ScoredAnswer) else None
    cause: FailureCause | None = None
    if answer.answer == "unclear":
        cause = "unclear"
    elif score is not None and score < (evaluation.floor or 0):
        cause = "below_floor"
    elif score is None and answer.answer == "no":
        cause = "answered_no"
    elif answer.confidence < (evaluation.min_confidence or 0):
        cause = "low_confidence"
    elif not carries_yes(evidence, about):
        cause = "no_evidence"
    return EvaluationResult(
        id=evaluation.id,
        outcome="failed" if cause else "passed",
        cause=cause,
        score=score,
        confidence=answer.confidence,
        about=about,
        reasoning=shorten(answer.reasoning, 10_000),
        evidence=evidence,
        rejected_quotes=[shorten(quote, 300) for quote in answer.quotes[:3]] if cause == "no_evidence" else [],
    )
