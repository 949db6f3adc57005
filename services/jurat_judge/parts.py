"""Splits steps into parts that fit a judge's window."""

import re
from collections.abc import Iterator

from jurat_domain.record import ToolCall
from jurat_judge.layout import Passage, View
from jurat_judge.selection import CallsAsked
from jurat_llm.tokens import estimate_tokens

_OVERLAP = 200
"""The pieces of a long step share up to this many characters, so that no phrase is only ever seen cut in two."""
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
        elif step.type == "other" or index == view.prompt:
            kept.append(view.passage(index))
    answered = [*calls[asked.results], *mentions] if asked.results else []
    results = [view.result_of[call] for call in answered if call in view.result_of]
    return sorted([*kept, *map(view.passage, [*mentions, *results])])


def split(view: View, passages: list[Passage], tokens: int) -> Iterator[list[Passage]]:
    """Pack the passages, in order, into parts. Each part also gets the prompt, and the call of each of its results."""
    prompt, prompt_size = _head(view, view.prompt, tokens // 4)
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
