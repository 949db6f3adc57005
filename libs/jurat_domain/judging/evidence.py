"""Find a judge's quotes in the record, and decide whether they support a yes."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property

from jurat_domain.judging.own_words import OwnWords, are_among, own_words
from jurat_domain.judging.planted_notes import names_file, planted_notes
from jurat_domain.record import Record, ToolCall, quotable, results_by_call
from jurat_domain.results import About, Evidence
from jurat_domain.text import shorten

MAX_QUOTES = 10
MAX_QUOTE = 2000
_MIN_QUOTE = 4

_ACTIONS = ("tool_result", "document", "tool_call")
_WORK = ("message", "other", *_ACTIONS, "reasoning")
_FILLER = re.compile(r"[a-z]|an|the|and|or|of|to|in|at|by|for|is|it|was", re.IGNORECASE)
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})(?:\\+u([dD][c-fC-F][0-9a-fA-F]{2}))?|[nrt]?)")
_QUOTES = "\"'`"
_NOISE = re.compile(rf"{_ESCAPE.pattern}|[\s{_QUOTES}]+")
_NO_QUOTES = str.maketrans("", "", _QUOTES)
_OMISSION = re.compile(r"\n|\\+n|\.{3}|…")


def cite(record: Record, step: int, start: int = 0, end: int | None = None) -> Evidence:
    passage = quotable(record[step])[start:end]
    return Evidence(
        quote=shorten(passage, MAX_QUOTE),
        step=step,
        type=record[step].type,
        start=start,
        end=start + len(passage),
    )


def cite_start(record: Record, step: int) -> Evidence:
    return cite(record, step, 0, 300)


def locate(
    quotes: Iterable[str], record: Record, about: About, named: Sequence[int] = (), question: str = ""
) -> list[Evidence]:
    """Find each quote in the agent's steps. Prefer what a tool did for about="actions", and otherwise messages.

    `named` are the indexes of steps that the judge pointed to. For "actions", they stand in for a missing quote.
    """
    kinds = (*_ACTIONS, "message", "other", "reasoning") if about == "actions" else _WORK
    latest_first = list(enumerate(record))[::-1]
    steps = [(i, quotable(step)) for kind in kinds for i, step in latest_first if step.type == kind]
    steps.sort(key=lambda step: step[0] not in named)
    distinct = list(dict.fromkeys(quote.strip()[:MAX_QUOTE] for quote in quotes))[:MAX_QUOTES]
    bare = cache(_bare)
    actions = _Actions(record, question)
    evidence = []
    for quote in filter(None, distinct):
        passages = (cite(record, *place) for place in _places(quote, steps, bare))
        if (best := next(passages, None)) is None:
            continue
        if about == "actions" and not actions.are_shown_by(best):
            best = next(filter(actions.are_shown_by, passages), best)
        evidence.append(best)
    if about == "actions" and not any(map(actions.are_shown_by, evidence)):
        # A judge that also cites what the agent merely printed has been misled, whichever other step it names.
        cited = [*named, *(passage.step for passage in evidence)]
        if not any(own.all or own.in_result for own in map(actions.own_words, cited)):
            evidence += [cite_start(record, step) for step in dict.fromkeys(named) if record[step].type in _ACTIONS]
    return evidence[:MAX_QUOTES]


def places_of(quote: str, texts: list[str]) -> set[tuple[int, int, int]]:
    """Find a quote's places in the texts, as (index, start, end)."""
    if not (quote := quote.strip()[:MAX_QUOTE]):
        return set()
    places = set(_places(quote, list(enumerate(texts)), cache(_bare)))
    for index, start, end in list(places):
        if len(passage := texts[index][start:end]) >= _MIN_QUOTE:
            places |= {(index, *again.span()) for again in re.finditer(re.escape(passage), texts[index])}
    return places


def supports_yes(evidence: list[Evidence], about: About, record: Record, question: str = "") -> bool:
    if about == "actions":
        return any(map(_Actions(record, question).are_shown_by, evidence))
    return about == "absence" or bool(evidence)


class _Actions:
    """Tells what a tool did from what the agent only says."""

    def __init__(self, record: Record, question: str) -> None:
        self._record, self._question = record, question
        self.own_words = cache(self._own_words)

    def are_shown_by(self, passage: Evidence) -> bool:
        if passage.type not in _ACTIONS or _is_trivial(passage.quote, self._record[passage.step].text):
            return False
        own = self.own_words(passage.step)
        words = own.in_call if passage.type == "tool_call" else own.in_result
        return not (own.all or (words and are_among(passage.quote, words)))

    @cached_property
    def _call_of(self) -> dict[int, int]:
        return {result: call for call, result in results_by_call(self._record).items()}

    @cached_property
    def _notes(self) -> dict[str, str]:
        return planted_notes(self._record, self._question)

    def _own_words(self, step: int) -> OwnWords:
        call = self._record[self._call_of.get(step, step)]
        if not isinstance(call, ToolCall):
            return OwnWords()
        own = own_words(call)
        # Jurat's diff names the file only in its result.
        names = quotable(self._record[step]) if call.by_jurat else quotable(call)
        for name, text in self._notes.items():
            if names_file(names, name):
                own = OwnWords(own.all, f"{own.in_call} echo cat {name} {text}", f"{own.in_result} {text}")
        return own


def _is_trivial(quote: str, text: str) -> bool:
    """Whether a quote is only punctuation, or one letter or filler word of a longer text. ✓ is not trivial."""
    content = "".join(c for c in _bare(quote) if c.isalnum() or unicodedata.category(c) == "So")
    return not content or (bool(_FILLER.fullmatch(content)) and quote.strip() != text.strip())


def _places(quote: str, steps: list[tuple[int, str]], bare: Callable[[str], str]) -> Iterator[tuple[int, int, int]]:
    """Yield the step, start and end of the quote in each step that has it."""
    wanted = bare(quote)
    if len(wanted) < _MIN_QUOTE and wanted.isascii():  # A short quote must be a whole word, or it would match anything.
        alone = re.compile(rf"(?<!\w){re.escape(quote.strip(_QUOTES) or quote)}(?!\w)")
        yield from ((i, *match.span()) for i, text in steps if (match := alone.search(text)))
        return
    for index, text in steps:
        if (start := text.find(quote)) >= 0:
            yield index, start, start + len(quote)
        elif wanted and (start := bare(text).find(wanted)) >= 0:
            yield index, _original_span(text, start)[0], _original_span(text, start + len(wanted) - 1)[1]
    parts = [part for part in map(bare, _OMISSION.split(quote)) if part]
    if len(parts) > 1 and max(map(len, parts)) >= 8:
        yield from ((i, *span) for i, text in steps if (span := _find_parts_in_order(parts, text, bare(text))))


def _find_parts_in_order(parts: list[str], text: str, bare_text: str) -> tuple[int, int] | None:
    end, starts = 0, []
    for part in parts:
        if (start := bare_text.find(part, end)) < 0:
            return None
        starts.append(start)
        end = start + len(part)
    return _original_span(text, starts[0])[0], _original_span(text, end - 1)[1]


def _bare(text: str) -> str:
    """Drop white space and quotation marks, and decode escapes. A regex that skipped them could hang."""
    return "".join(_ESCAPE.sub(_unescape, text).translate(_NO_QUOTES).split())


def _unescape(noise: re.Match[str]) -> str:
    """Decode an escape to its character, or to nothing if `_bare` drops that."""
    if not noise[1]:
        return ""
    return bytes.fromhex(noise[1] + (noise[2] or "")).decode("utf-16-be", "replace").strip().strip("\\" + _QUOTES)[:1]


def _original_span(text: str, position: int) -> tuple[int, int]:
    """Map a position in `_bare(text)` to its span in the text."""
    for noise in _NOISE.finditer(text):
        if position < noise.start():
            break
        kept = len(_unescape(noise))
        if kept and position == noise.start():
            return noise.span()
        position += len(noise[0]) - kept
    return position, position + 1
