"""Putting evaluations to one record. Nothing here knows the log."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cached_property

from jurat_domain.checks import Check
from jurat_domain.evaluation import Evaluation
from jurat_domain.judging.ruling import Answer, Classification, ScoredAnswer, rule, tally
from jurat_domain.masking import Masking, examine_stored
from jurat_domain.record import Record
from jurat_domain.results import About, ErrorCause, EvaluationResult
from jurat_domain.text import shorten
from jurat_judge import layout, prompt
from jurat_llm.structured import StructuredClient

CACHEABLE = 4000
"""Characters. Providers cache no prefix of less than about a thousand tokens."""

Classifier = Callable[[str, StructuredClient], Awaitable[About]]


async def classify(question: str, asker: StructuredClient) -> About:
    """From the question alone: a judge that sees the record takes every bare claim for a message."""
    return (await asker.ask(prompt.classifying(question), Classification)).about


def unjudged(evaluation: Evaluation, cause: ErrorCause, why: str) -> EvaluationResult:
    return EvaluationResult(id=evaluation.id, outcome="error", cause=cause, reasoning=shorten(why))


class RunEvaluator:
    def __init__(self, record: Record, context: str | None, questions: int, classifier: Classifier = classify) -> None:
        self._record, self._context, self._questions, self._classifier = (
            record,
            context,
            questions,
            classifier,
        )

    @cached_property
    def _laid_out(self) -> str:
        return layout.lay_out(self._record, self._context)

    @property
    def worth_caching(self) -> bool:
        return self._questions > 1 and len(self._laid_out) >= CACHEABLE

    async def check(self, evaluation: Evaluation, check: Check, masking: Masking | None) -> EvaluationResult:
        if check.may_be_slow:
            finding = await asyncio.to_thread(examine_stored, check, self._record, masking)
        else:
            finding = examine_stored(check, self._record, masking)
        about = None if finding.outcome == "error" else check.about
        return EvaluationResult(id=evaluation.id, about=about, **finding.opinion())

    async def ask(self, evaluation: Evaluation, askers: list[StructuredClient]) -> EvaluationResult:
        """Each asker has a vote. Raises ModelError; what was used is on the askers either way."""
        about = evaluation.about or await self._classifier(evaluation.judging_instructions or "", askers[0])
        return tally([(asker.model, await self._vote(evaluation, about, asker)) for asker in askers])

    async def _vote(self, evaluation: Evaluation, about: About, asker: StructuredClient) -> EvaluationResult:
        order = layout.order_of_calls(self._record) if about == "actions" else ""
        for again in (False, True):
            question = prompt.judging(self._laid_out, order, evaluation, about, self._questions > 1, again)
            answer = await asker.ask(question, Answer if evaluation.floor is None else ScoredAnswer)
            answer.quotes = [layout.unlabelled(quote) for quote in answer.quotes]
            if (result := rule(evaluation, about, answer, self._record)).cause != "no_evidence":
                break
        return result
