"""Classify what each question is about, and cache the answer in the event log."""

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.single_flight import SingleFlight
from jurat_domain.base import digest
from jurat_domain.events import QuestionClassified
from jurat_domain.plan import PROMPT_VERSION
from jurat_domain.results import About
from jurat_judge.evaluator import classify
from jurat_llm.structured import StructuredClient


class QuestionClassifier:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._known: SingleFlight[About] = SingleFlight(10_000)

    async def about(self, question: str, client: StructuredClient) -> About:
        key = digest(question, client.model, PROMPT_VERSION)

        async def load_or_classify() -> About:
            while not (found := await self._log.last(subjects.question(key), QuestionClassified)):
                await self._log.append(QuestionClassified(at=now(), digest=key, about=await classify(question, client)))
            return found.about

        return await self._known.get(key, load_or_classify)
