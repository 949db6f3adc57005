"""Collects what the parts of a long record found, and fits it into one prompt."""

import re
from collections import Counter
from collections.abc import Iterable

from jurat_domain.judging.evidence import places_of
from jurat_domain.judging.replies import Answer
from jurat_domain.record import ToolCall, final_message
from jurat_judge.layout import Passage, View, merged
from jurat_llm.tokens import estimate_tokens

_MARGINS = (4000, 2000, 1000, 500, 250, 120, 60)
_OUTLINE_MARGIN = 100
_MIN_START = 32
_KEPT_AT_EACH_END = 6
_LINE = re.compile(r"[^\n]{1,120}")
_WORD = re.compile(r"\w+")


class Findings:
    def __init__(self, view: View, calls: Iterable[int]) -> None:
        """`calls` are shown whatever the parts find."""
        self._view = view
        self._steps = set(calls)
        self._passages: list[Passage] = []
        self._places: dict[str, set[Passage]] = {}
        self._thinned: set[str] = set()

    @property
    def most_repeats(self) -> int:
        """How often a quote occurs of which only some places are kept, or 0 if all are."""
        return max((len(self._places[quote]) for quote in self._thinned), default=0)

    def add(self, part: list[Passage], answer: Answer) -> bool:
        """Keep what the answer points to in its part. Return whether that is anything."""
        shown = merged(part)
        named = [passage for passage in shown if self._view.numbers[passage.step] in answer.steps]
        quoted = [place for quote in answer.quotes for place in self._find(quote, named) or self._find(quote, shown)]
        if not quoted and answer.answer != "yes":
            quoted = [line for quote in answer.quotes for line in self._most_like(quote, named)]
        if not quoted and answer.answer == "no":
            quoted = named  # What it objects to may be anywhere in them.
        self._passages += quoted
        self._passages += [Passage(step, at, at) for step, start, end in named for at in (start, end)]
        return bool(quoted or named)

    def fitted(self, tokens: int) -> list[Passage]:
        """Surround the findings with as much text as fits, and add the steps that are needed to understand them.

        If there is room, add the start and end of every other step, in case a part has overlooked one. If even the
        least margin does not fit, keep only the quotes and the start of each step.
        """
        steps = self._with_related(self._steps | {passage.step for passage in self._passages})
        for margin in _MARGINS:
            findings = self._widened([*self._passages, *self._ends(steps)], margin)
            if estimate_tokens(self._view.lay_out(findings)) <= tokens:
                outlined = merged([*findings, *self._widened(self._ends(self._view.steps), _OUTLINE_MARGIN)])
                return outlined if estimate_tokens(self._view.lay_out(outlined)) <= tokens else findings
        starts = [Passage(step, 0, min(_MIN_START, len(self._view.texts[step]))) for step in steps]
        quotes = [passage for passage in self._passages if passage.end > passage.start]
        return merged([*starts, *quotes])

    def _find(self, quote: str, within: list[Passage]) -> list[Passage]:
        """Find the quote's places. Of very many, keep the first and the last few."""
        places = sorted(
            Passage(within[index].step, within[index].start + start, within[index].start + end)
            for index, start, end in places_of(quote, [self._text(passage) for passage in within])
        )
        self._places.setdefault(quote, set()).update(places)
        if len(places) <= 2 * _KEPT_AT_EACH_END:
            return places
        self._thinned.add(quote)
        return [*places[:_KEPT_AT_EACH_END], *places[-_KEPT_AT_EACH_END:]]

    def _most_like(self, quote: str, within: list[Passage]) -> list[Passage]:
        """Find the lines that a loose quote stands for: those with a word of it that no other line has."""
        wanted = set(_WORD.findall(quote.casefold()))
        shared = {}
        for step, start, end in within:
            for line in _LINE.finditer(self._view.texts[step], start, end):
                shared[Passage(step, *line.span())] = wanted.intersection(_WORD.findall(line[0].casefold()))
        lines_with = Counter(word for words in shared.values() for word in words)
        return [
            line
            for line, words in shared.items()
            if 2 * len(words) >= len(wanted) and any(lines_with[word] == 1 for word in words)
        ]

    def _with_related(self, steps: set[int]) -> set[int]:
        """Add the prompt, the final message, each call's last repeat, and the other half of each call and result."""
        view = self._view
        calls = {view.call_of.get(step, step) for step in steps}
        last_repeat = {view.texts[step]: step for step in view.steps if isinstance(view.record[step], ToolCall)}
        calls |= {last_repeat.get(view.texts[step], step) for step in calls}
        results = {view.result_of[call] for call in calls if call in view.result_of}
        final = final_message(view.record)
        frame = (view.prompt, final[0] if final else None)
        return {*steps, *calls, *results, *(step for step in frame if step is not None and step in view.numbers)}

    def _text(self, passage: Passage) -> str:
        return self._view.texts[passage.step][passage.start : passage.end]

    def _ends(self, steps: Iterable[int]) -> list[Passage]:
        return [Passage(step, at, at) for step in steps for at in (0, len(self._view.texts[step]))]

    def _widened(self, passages: list[Passage], margin: int) -> list[Passage]:
        texts = self._view.texts
        return merged(
            Passage(step, max(0, start - margin), min(len(texts[step]), end + margin)) for step, start, end in passages
        )
