"""Classify what each question is about, and cache the answer in the event log."""

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.single_flight import SingleFlight
from jurat_domain.base import digest
from jurat_domain.events import QuestionClassified
from jurat_domain.judging.replies import Topic
from jurat_domain.plan import PROMPT_VERSION
from jurat_judge.voter import Voter


class QuestionClassifier:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._known: SingleFlight[Topic] = SingleFlight(10_000)

    async def topic(self, question: str, voter: Voter) -> Topic:
        key = digest(question, voter.client.model, PROMPT_VERSION)

        async def load_or_classify() -> Topic:
            while not (found := await self._log.last(subjects.question(key), QuestionClassified)):
                topic = await voter.classify(question)
                about = "actions" if topic == "both" else topic
                await self._log.append(
                    QuestionClassified(at=now(), digest=key, about=about, also_words=topic == "both")
                )
            return "both" if found.also_words else found.about

        return await self._known.get(key, load_or_classify)
