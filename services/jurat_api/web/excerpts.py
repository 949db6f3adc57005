"""Chooses what a page shows of a run's record: a range of steps, the last step and every quoted passage."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from jurat_domain.changes import steps
from jurat_domain.judging.evidence import MAX_QUOTE
from jurat_domain.record import Record, Step, quotable, results_by_call
from jurat_domain.results import Evidence

_HEAD, _TAIL, _AROUND = 6000, 1000, 200  # Characters kept at a step's start, at its end, and around a quote.
_WARNINGS = {
    steps.CHANGED: "The agent changed files that this line uses",
    steps.REPLACED: "Hidden files replaced what the agent left at",
    steps.RESTORED: "Run again, without the agent's changes to",
}
_DIFF_LINE = re.compile(
    r"^(?:(?P<file>--- .*\n\+\+\+ .*)|(?P<added>\+.*)|(?P<removed>-.*)|(?P<note>[@\[\\].*))\n?", re.MULTILINE
)


class Limits(NamedTuple):
    steps: int
    characters: int


class Piece(NamedTuple):
    start: int
    end: int
    text: str | None
    """None where text is left out."""
    quotes: list[str]
    opens: list[str]
    """The `quotes` that start in this piece."""
    tone: str = ""
    """In a diff, the kind of line that the piece is in."""


class ShownStep(NamedTuple):
    position: int
    step: Step
    pieces: list[Piece]
    is_result: bool
    """Whether the step is the result of the tool call above it."""
    is_diff: bool = False

    @property
    def warnings(self) -> list[tuple[str, list[str]]]:
        """What an `after` line says of the agent's changes, as a sentence and its files."""
        listed = ((sentence, steps.files_under(argument, self.step)) for argument, sentence in _WARNINGS.items())
        return [(sentence, files) for sentence, files in listed if files]

    @property
    def length(self) -> int:
        return self.pieces[-1].end if self.pieces else 0

    @property
    def quoted(self) -> bool:
        return any(piece.quotes for piece in self.pieces)

    @property
    def folded(self) -> bool:
        characters, lines = (4000, 60) if self.is_diff or self.step.type in ("user", "message") else (700, 12)
        return self.length > characters or sum((piece.text or "").count("\n") for piece in self.pieces) > lines


class Gap(NamedTuple):
    first: int
    steps: int


def quote_name(passage: Evidence) -> str:
    return f"{passage.step}-{passage.start}-{passage.end}"


def excerpt(record: Record, evidence: list[Evidence], limits: Limits, first: int = 0) -> list[ShownStep | Gap]:
    quoted: dict[int, list[Evidence]] = defaultdict(list)
    for passage in evidence:
        quoted[passage.step].append(passage)
    chosen = {len(record) - 1, *quoted}
    characters = 0
    for position in range(first, min(first + limits.steps, len(record))):
        chosen.add(position)
        characters += min(len(quotable(record[position])), _HEAD + _TAIL)
        if characters > limits.characters:
            break
    results = {call: result for call, result in results_by_call(record).items() if call in chosen or result in chosen}
    nested = set(results.values())
    diffs = {result for call, result in results.items() if steps.is_diff(record[call])}

    def shown(position: int) -> ShownStep:
        step = record[position]
        parts = list(pieces(quotable(step), quoted[position]))
        if position in diffs:
            parts = list(_by_diff_line(step.text, parts))
        return ShownStep(position, step, parts, position in nested, position in diffs)

    entries: list[ShownStep | Gap] = []
    positions = sorted(p for p in chosen | nested | results.keys() if p >= 0)  # An empty record's last step is -1.
    for before, position in pairwise([-1, *positions]):
        if position > before + 1:
            entries.append(Gap(before + 1, position - before - 1))
        if position not in nested:
            entries.append(shown(position))
        if position in results:
            entries.append(shown(results[position]))
    return entries


def pieces(text: str, evidence: list[Evidence]) -> Iterator[Piece]:
    """Split the text wherever a quote or an omission starts or ends, so that quotes may overlap."""
    quotes = {quote_name(passage): (passage.start, min(passage.end, passage.start + MAX_QUOTE)) for passage in evidence}
    kept = [(0, _HEAD), (len(text) - _TAIL, len(text))]
    kept += [(start - _AROUND, end + _AROUND) for start, end in quotes.values()]
    cuts = sorted({min(max(cut, 0), len(text)) for span in (*kept, *quotes.values()) for cut in span})
    for start, end in pairwise(cuts):
        within = [name for name, (low, high) in quotes.items() if low <= start < high]
        shown = text[start:end] if any(low <= start < high for low, high in kept) else None
        yield Piece(start, end, shown, within, [name for name in within if quotes[name][0] == start])


def _by_diff_line(diff: str, parts: list[Piece]) -> Iterator[Piece]:
    """Split the pieces at each line that gets a colour."""
    tones = {0: ""}
    for line in _DIFF_LINE.finditer(diff):
        tones |= {line.start(): line.lastgroup or "", line.end(): ""}
    cuts = list(tones)
    for part in parts:
        if part.text is None:
            yield part
            continue
        for start, end in pairwise([part.start, *(cut for cut in cuts if part.start < cut < part.end), part.end]):
            opens = part.opens if start == part.start else []
            yield Piece(start, end, diff[start:end], part.quotes, opens, tones[cuts[bisect(cuts, start) - 1]])
