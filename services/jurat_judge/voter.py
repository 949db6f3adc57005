"""Asks one model for one vote, and pays for each different prompt once."""

import asyncio
import hashlib
from dataclasses import dataclass
from typing import Self

from jurat_commands.single_flight import SingleFlight
from jurat_domain.judging.replies import Answer, Classification, Topic
from jurat_judge import layout, prompt
from jurat_llm.prompts import Prompt
from jurat_llm.structured import StructuredClient

MIN_CACHEABLE_CHARS = 4000
"""Providers cache only prompt prefixes of about a thousand tokens or more."""
REMEMBERED_ANSWERS = 10_000


@dataclass(frozen=True)
class Voter:
    client: StructuredClient
    identity: tuple[str, int]
    """The execution, and the position among its votes. Answers are shared only within one identity."""
    answers: SingleFlight[Answer]
    calls: asyncio.Semaphore

    @classmethod
    def panel(
        cls, clients: list[StructuredClient], execution: str, answers: SingleFlight[Answer], calls: asyncio.Semaphore
    ) -> list[Self]:
        return [cls(client, (execution, seat), answers, calls) for seat, client in enumerate(clients)]

    async def classify(self, question: str) -> Topic:
        """Ask what the question is about. Send no record: an agent's bare claim would make the model pick "message"."""
        async with self.calls:
            return (await self.client.ask(prompt.classifying(question), Classification)).about

    async def ask(self, asked: Prompt, shape: type[Answer]) -> Answer:
        """Return the answer to the prompt. It may be shared with other runs, so do not change it."""
        prefix = hashlib.sha256(asked.prefix.encode()).digest()
        question = hashlib.sha256(asked.question.encode()).digest()

        async def call() -> Answer:
            async with self.calls:
                answer = await self.client.ask(asked, shape)
            answer.quotes = [layout.strip_label(quote) for quote in answer.quotes]
            return answer

        async def call_once() -> Answer:
            return await self.answers.get((self.identity, prefix, question, shape.__name__), call)

        if asked.cache_prefix and len(asked.prefix) >= MIN_CACHEABLE_CHARS:
            # The first question on these steps goes alone, and fills the provider's prompt cache for the others.
            await self.answers.get((self.identity, prefix), call_once)
        return await call_once()
