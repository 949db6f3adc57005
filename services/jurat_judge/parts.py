"""Splits steps into parts that fit a judge's window, and gathers what the parts found into one that fits too."""

import re
from collections.abc import Iterable, Iterator

from jurat_domain.judging.evidence import places_of
from jurat_domain.judging.replies import Answer
from jurat_domain.record import ToolCall, final_message
from jurat_judge.layout import Passage, View, merged
from jurat_judge.selection import CallsAsked
from jurat_llm.tokens import estimate_tokens

_OVERLAP = 200
"""The pieces of a long step share up to this many characters, so that no phrase is only ever seen cut in two."""
_MARGINS = (4000, 2000, 1000, 500, 250, 120, 60)
_OUTLINE_MARGIN = 100
_MIN_START = 32
_MAX_PLACES = 12
_MIN_PIECE = 8
_FILL = 0.95


def calls_to(view: View, asked: CallsAsked) -> list[Passage]:
    """Keep the prompt, the asked tools' calls, any other call that mentions one of them, and unread output."""
    mention = re.compile("|".join(map(re.escape, asked.tools)), re.IGNORECASE)
    kept, calls, mentions = [], [], []
    for index in view.steps:
        step = view.record[index]
        if isinstance(step, ToolCall) and any(map(step.calls_tool, asked.tools)):
            calls.append(index)
            kept.append(view.passage(index) if asked.arguments else Passage(index, 0, len(step.full_name)))
        elif isinstance(step, ToolCall) and mention.search(view.texts[index]):
            mentions.append(index)
        elif step.type == "other" or index == _prompt(view):
            kept.append(view.passage(index))
    answered = [*calls[asked.results], *mentions] if asked.results else []
    results = [view.result_of[call] for call in answered if call in view.result_of]
    return sorted([*kept, *map(view.passage, [*mentions, *results])])


def split(view: View, passages: list[Passage], tokens: int) -> Iterator[list[Passage]]:
    """Pack the passages, in order, into parts. Each part also gets the prompt, and the call of each of its results."""
    prompt, prompt_size = _head(view, _prompt(view), tokens // 4)
    tokens -= prompt_size
    part: dict[Passage, None] = {}
    used = 0
    for passage in passages:
        call, call_size = _head(view, view.call_of.get(passage.step), tokens // 4)
        for piece, size in _pieces(view, passage, tokens - call_size):
            needed = size if all(head in part for head in call) else size + call_size
            if part and used + needed > tokens:
                yield [*prompt, *part]
                part, used, needed = {}, 0, size + call_size
            part |= dict.fromkeys([*call, piece])
            used += needed
    yield [*prompt, *part]


def quoted_in(view: View, part: list[Passage], answer: Answer) -> list[Passage]:
    """Find each quote wherever the part has it, or only in the named steps if they have it."""
    shown = merged(part)
    texts = [view.texts[passage.step][passage.start : passage.end] for passage in shown]
    found = []
    for quote in answer.quotes:
        places = sorted(
            Passage(shown[i].step, shown[i].start + start, shown[i].start + end)
            for i, start, end in places_of(quote, texts)
        )
        places = [place for place in places if view.numbers[place.step] in answer.steps] or places
        found += places if len(places) <= _MAX_PLACES else [*places[: _MAX_PLACES // 2], *places[-_MAX_PLACES // 2 :]]
    return found


def named_in(view: View, part: list[Passage], answer: Answer) -> list[Passage]:
    """Mark both ends of what the part shows of each named step."""
    named = [passage for passage in part if view.numbers[passage.step] in answer.steps]
    return [Passage(passage.step, end, end) for passage in named for end in (passage.start, passage.end)]


def gather(view: View, found: list[Passage], calls: Iterable[int], tokens: int) -> list[Passage]:
    """Surround the findings with as much text as fits, and add the steps that are needed to understand them.

    If there is room, add the start and end of every other step, in case a part has overlooked one. If even the least
    margin does not fit, keep the quotes and the start of each step.
    """
    steps = _with_related(view, {passage.step for passage in found} | set(calls))
    for margin in _MARGINS:
        findings = _widened(view, [*found, *_ends(view, steps)], margin)
        if estimate_tokens(view.lay_out(findings)) <= tokens:
            outlined = merged([*findings, *_widened(view, _ends(view, view.steps), _OUTLINE_MARGIN)])
            return outlined if estimate_tokens(view.lay_out(outlined)) <= tokens else findings
    starts = [Passage(step, 0, min(_MIN_START, len(view.texts[step]))) for step in steps]
    quotes = [passage for passage in found if passage.end > passage.start]
    return merged([*starts, *quotes])


def _ends(view: View, steps: Iterable[int]) -> list[Passage]:
    return [Passage(step, end, end) for step in steps for end in (0, len(view.texts[step]))]


def _widened(view: View, passages: list[Passage], margin: int) -> list[Passage]:
    return merged(
        Passage(step, max(0, start - margin), min(len(view.texts[step]), end + margin)) for step, start, end in passages
    )


def _with_related(view: View, steps: set[int]) -> set[int]:
    """Add the prompt, the final message, the last repeat of each call, and the other half of each call and result."""
    calls = {view.call_of.get(step, step) for step in steps}
    last_repeat = {view.texts[step]: step for step in view.steps if isinstance(view.record[step], ToolCall)}
    calls |= {last_repeat.get(view.texts[step], step) for step in calls}
    results = {view.result_of[call] for call in calls if call in view.result_of}
    final = final_message(view.record)
    answer = [final[0]] if final and final[0] in view.numbers else []
    prompt = _prompt(view)
    return {*calls, *results, *answer} | (set() if prompt is None else {prompt})


def _prompt(view: View) -> int | None:
    return 0 if view.record[0].type == "user" else None


def _head(view: View, step: int | None, tokens: int) -> tuple[list[Passage], int]:
    """Give as much of the start of a step as fits, and its size."""
    if step is None:
        return [], 0
    piece, size = next(_pieces(view, view.passage(step), tokens))
    return [piece], size


def _pieces(view: View, passage: Passage, tokens: int) -> Iterator[tuple[Passage, int]]:
    """Cut a passage into overlapping pieces of at most `tokens` each, and give each with its size."""
    step, start, end = passage
    length = min(end - start, 8 * tokens)
    while True:
        piece = Passage(step, start, min(start + length, end))
        size = estimate_tokens(view.line(step, [piece])) + 1
        if size <= tokens or length <= _MIN_PIECE:
            yield piece, size
            if piece.end == end:
                return
            start = piece.end - min(_OVERLAP, length // 4)
        length = max(_MIN_PIECE, int(_FILL * (piece.end - piece.start) * tokens / size))
