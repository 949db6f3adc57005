"""Gets the answer to a question from all the steps of a view: in one call if they fit the model, or else in parts."""

import asyncio
from dataclasses import dataclass
from itertools import islice

from jurat_domain.judging.replies import Answer
from jurat_domain.limits import MAX_JUDGED_PARTS, MAX_JUDGED_TEXT
from jurat_judge import parts
from jurat_judge.findings import Findings
from jurat_judge.layout import Passage, View
from jurat_judge.prompt import Question
from jurat_judge.voter import Voter
from jurat_llm.call import TooLong
from jurat_llm.prompts import Prompt
from jurat_llm.tokens import estimate_tokens

_MIN_PART_TOKENS = 80
_MIN_SHRINKING = 0.9
_MAX_CHARS_A_TOKEN = 10
_TAG_TOKENS = 32


@dataclass
class Reading:
    view: View
    question: Question
    named_calls: tuple[int, ...]
    voter: Voter
    part_count: int = 0

    async def answer(self, again: bool) -> Answer:
        """Answer, with steps numbered as in the whole record. A refusal for length teaches the window."""
        whole = self.question.of_whole(self.view.whole_text, again)
        room = await self.voter.client.room()
        while True:
            try:
                if room is None or _fits(whole, room):
                    return self._renumbered(await self.voter.ask(whole, self.question.shape), self.view.whole)
                return await self._answer_in_parts(room, again)
            except TooLong:
                room, room_before = await self.voter.client.room(), room
                if room is None or (room_before is not None and room >= room_before):
                    raise

    async def _answer_in_parts(self, room: int, again: bool) -> Answer:
        """Have each part point out what bears on the question, and decide from that. Repeat while it does not fit."""
        room_for_findings = room - self.question.of_findings("", again, repeats=0).estimate_tokens()
        room_in_part = room - self.question.of_part("").estimate_tokens() - _TAG_TOKENS
        if min(room_for_findings, room_in_part) < _MIN_PART_TOKENS:
            raise TooLong(f"the question and the context leave no room for it in a prompt of {room:,} tokens")
        # Round down, so that questions of like length cut the same parts, which a provider can cache.
        room_in_part -= room_in_part % min(room_in_part // 8, room // 16)
        passages = parts.calls_to(self.view, self.question.calls) if self.question.calls else self.view.whole
        text, self.part_count = self.view.lay_out(passages), 0
        if len(text) > MAX_JUDGED_TEXT:
            raise TooLong(f"its steps come to {len(text):,} characters, and the limit is {MAX_JUDGED_TEXT:,}")
        repeats = 0
        while not _fits(last := self.question.of_findings(text, again, repeats), room):
            findings = Findings(self.view, self.named_calls)
            for part, answer in await self._read_parts(passages, room_in_part):
                points_to_something = findings.add(part, answer)
                if self.question.about == "absence" and answer.answer != "yes" and not points_to_something:
                    return self._renumbered(answer, part)  # No later reading could clear what this part objects to.
            repeats = max(repeats, findings.most_repeats)
            room_for_findings = room - self.question.of_findings("", again, repeats).estimate_tokens()
            passages = findings.fitted(room_for_findings)
            text, text_before = self.view.lay_out(passages), text
            if estimate_tokens(text) > room_for_findings and len(text) > _MIN_SHRINKING * len(text_before):
                raise TooLong(f"what bears on the question does not fit in a prompt of {room:,} tokens")
        return self._renumbered(await self.voter.ask(last, self.question.shape), passages)

    async def _read_parts(self, passages: list[Passage], tokens: int) -> list[tuple[list[Passage], Answer]]:
        allowed = MAX_JUDGED_PARTS - self.part_count
        split = await asyncio.to_thread(list, islice(parts.split(self.view, passages, tokens), allowed + 1))
        if len(split) > allowed:
            raise TooLong(f"it needs more than {MAX_JUDGED_PARTS:,} parts; use a judge with a larger window")
        self.part_count += len(split)

        async def read(part: list[Passage]) -> tuple[list[Passage], Answer]:
            asked = self.question.of_part(self.view.lay_out(part))
            return part, await self.voter.ask(asked, self.question.shape_of_part)

        first = await read(split[0])  # It goes alone, so that a wrong guess at the window costs one refusal.
        others = [asyncio.create_task(read(part)) for part in split[1:]]
        try:
            return [first, *await asyncio.gather(*others)]
        finally:
            for task in others:
                task.cancel()

    def _renumbered(self, answer: Answer, shown: list[Passage]) -> Answer:
        """Number the steps as the record does, and drop any that the model was not shown."""
        indexes = {self.view.numbers[passage.step]: passage.step for passage in shown}
        steps = [indexes[number] + 1 for number in answer.steps if number in indexes]
        return answer.model_copy(update={"steps": steps, "reasoning": self.view.with_record_numbers(answer.reasoning)})


def _fits(prompt: Prompt, room: int) -> bool:
    """Count tokens only where the length leaves doubt, since counting is slow."""
    length = len(prompt.system) + len(prompt.prefix) + len(prompt.question)
    return length <= room // 2 or (length <= _MAX_CHARS_A_TOKEN * room and prompt.estimate_tokens() <= room)
