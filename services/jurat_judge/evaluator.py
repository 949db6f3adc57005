"""Answers evaluations from one record, without the event log."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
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

MIN_CACHEABLE_CHARS = 4000
"""Providers cache only prompt prefixes of about a thousand tokens or more."""


async def classify(question: str, client: StructuredClient) -> About:
    """Ask what the question is about. Send no record: an agent's bare claim would make the model pick "message"."""
    return (await client.ask(prompt.classifying(question), Classification)).about


def unjudged(evaluation: Evaluation, cause: ErrorCause, why: str) -> EvaluationResult:
    return EvaluationResult(id=evaluation.id, outcome="error", cause=cause, reasoning=shorten(why))


@dataclass
class RunEvaluator:
    record: Record
    context: str | None
    question_count: int
    classifier: Callable[[str, StructuredClient], Awaitable[About]]

    @cached_property
    def _record_text(self) -> str:
        return layout.lay_out(self.record, self.context)

    @property
    def worth_caching(self) -> bool:
        return self.question_count > 1 and len(self._record_text) >= MIN_CACHEABLE_CHARS

    async def check(self, evaluation: Evaluation, check: Check, masking: Masking | None) -> EvaluationResult:
        if check.may_be_slow:
            finding = await asyncio.to_thread(examine_stored, check, self.record, masking)
        else:
            finding = examine_stored(check, self.record, masking)
        about = None if finding.outcome == "error" else check.about
        return EvaluationResult(id=evaluation.id, about=about, **finding.opinion())

    async def ask(self, evaluation: Evaluation, clients: list[StructuredClient]) -> EvaluationResult:
        """Tally one vote per client. Usage adds up on the clients, even if ModelError is raised."""
        about = evaluation.about or await self.classifier(evaluation.judging_instructions or "", clients[0])
        return tally([(client.model, await self._vote(evaluation, about, client)) for client in clients])

    async def _vote(self, evaluation: Evaluation, about: About, client: StructuredClient) -> EvaluationResult:
        order = layout.order_of_calls(self.record) if about == "actions" else ""
        for again in (False, True):
            question = prompt.judging(self._record_text, order, evaluation, about, self.question_count > 1, again)
            answer = await client.ask(question, Answer if evaluation.floor is None else ScoredAnswer)
            answer.quotes = [layout.strip_label(quote) for quote in answer.quotes]
            result = rule(evaluation, about, answer, self.record)
            if result.cause != "no_evidence":
                break
        return result
