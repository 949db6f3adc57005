"""Answers evaluations from one record, without the event log."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from jurat_domain.checks import Check
from jurat_domain.evaluation import Evaluation
from jurat_domain.judging.replies import Topic
from jurat_domain.judging.ruling import rule, tally
from jurat_domain.masking import Masking, examine_stored
from jurat_domain.record import Record
from jurat_domain.results import About, ErrorCause, EvaluationResult
from jurat_domain.text import shorten
from jurat_judge.layout import View
from jurat_judge.notes import Notes, notes_on
from jurat_judge.prompt import Question
from jurat_judge.reading import Reading
from jurat_judge.selection import steps_about
from jurat_judge.voter import Voter


def unjudged(evaluation: Evaluation, cause: ErrorCause, why: str) -> EvaluationResult:
    return EvaluationResult(id=evaluation.id, outcome="error", cause=cause, reasoning=shorten(why))


@dataclass
class RunEvaluator:
    record: Record
    context: str | None
    question_count: int
    classifier: Callable[[str, Voter], Awaitable[Topic]]
    _views: dict[tuple[int, ...], View] = field(default_factory=dict)

    async def check(self, evaluation: Evaluation, check: Check, masking: Masking | None) -> EvaluationResult:
        if check.may_be_slow:
            finding = await asyncio.to_thread(examine_stored, check, self.record, masking)
        else:
            finding = examine_stored(check, self.record, masking)
        about = None if finding.outcome == "error" else check.about
        return EvaluationResult(id=evaluation.id, about=about, **finding.opinion())

    async def ask(self, evaluation: Evaluation, voters: list[Voter]) -> EvaluationResult:
        """Tally one vote per voter. Usage adds up on their clients, even if ModelError is raised."""
        question = evaluation.judging_instructions or ""
        topic = evaluation.about or await self.classifier(question, voters[0])
        about = "actions" if topic == "both" else topic
        steps = steps_about(question, topic, self.record)
        return tally([(voter.client.model, await self._vote(evaluation, about, steps, voter)) for voter in voters])

    async def _vote(self, evaluation: Evaluation, about: About, steps: list[int], voter: Voter) -> EvaluationResult:
        reading = self._reading(evaluation, about, steps, voter)
        answer = await reading.answer(again=False)
        if answer.answer == "unclear" and reading.question.leaves_out_work:
            reading = self._reading(evaluation, about, list(range(len(self.record))), voter)
            answer = await reading.answer(again=False)
        result = rule(evaluation, about, answer, self.record)
        if result.cause == "no_evidence":
            result = rule(evaluation, about, await reading.answer(again=True), self.record)
        result.parts = reading.part_count or 1
        return result

    def _reading(self, evaluation: Evaluation, about: About, steps: list[int], voter: Voter) -> Reading:
        if (key := tuple(steps)) not in self._views:
            self._views[key] = View(self.record, steps)
        view = self._views[key]
        wording = evaluation.judging_instructions or ""
        notes = Notes() if about == "message" else notes_on(view, wording, of_absence=about == "absence")
        leaves_out_work = about == "message" and len(steps) < len(self.record)
        question = Question(evaluation, about, self.context, notes.text, leaves_out_work, self.question_count > 1)
        return Reading(view, question, notes.calls, voter)
