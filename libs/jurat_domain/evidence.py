"""Finding a judge's quotes in the record, and whether they can carry a yes."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from jurat_domain.record import Record, quotable
from jurat_domain.results import About, Evidence
from jurat_domain.text import parse_json, shorten

MAX_QUOTES = 10
MAX_QUOTE = 2000

_ACTIONS = ("tool_result", "tool_call")
_WORK = ("message", *_ACTIONS, "reasoning")
_GAP = r"(?:\s|\\[nrt]?)*"
_UNICODE_ESCAPES = re.compile(r"(?:\\+u[0-9a-fA-F]{4})+")


def cite(record: Record, step: int, start: int = 0, end: int | None = None) -> Evidence:
    passage = quotable(record[step])[start:end]
    return Evidence(
        quote=shorten(passage, MAX_QUOTE),
        step=step,
        type=record[step].type,
        start=start,
        end=start + len(passage),
    )


def locate(quotes: Iterable[str], record: Record, about: About) -> list[Evidence]:
    """The quotes that are really in the agent's work. The latest of the best kind of step is taken."""
    kinds = (*_ACTIONS, "message", "reasoning") if about == "actions" else _WORK
    steps = [(i, quotable(step)) for kind in kinds for i, step in enumerate(record) if step.type == kind]
    steps.sort(key=lambda step: (kinds.index(record[step[0]].type), -step[0]))
    distinct = list(dict.fromkeys(quote.strip()[:MAX_QUOTE] for quote in quotes))[:MAX_QUOTES]
    return [cite(record, *place) for quote in distinct if quote and (place := _find(quote, steps))]


def carries_yes(evidence: list[Evidence], about: About) -> bool:
    if about == "actions":
        return any(passage.type in _ACTIONS for passage in evidence)
    return about == "absence" or bool(evidence)


def _find(quote: str, steps: list[tuple[int, str]]) -> tuple[int, int, int] | None:
    loose = None
    for index, text in steps:
        if (start := text.find(quote)) >= 0:
            return index, start, start + len(quote)
        loose = loose or _loose_pattern(quote)
        if match := loose.search(text):
            return index, *match.span()
    return None


def _loose_pattern(quote: str) -> re.Pattern[str]:
    """Match the quote whatever the white space and the escaping on either side."""
    plain = re.sub(r"\\+[nrt]?", " ", _UNICODE_ESCAPES.sub(_unescape, quote)).strip()
    if len(plain) > 2 and plain[0] == plain[-1] == '"':
        plain = plain[1:-1]
    tokens = ("".join(map(_spellings, token)) for token in re.findall(r"\w+|\S", plain))
    return re.compile(_GAP.join(tokens) or "(?!)")


def _unescape(escapes: re.Match[str]) -> str:
    with suppress(ValueError):
        return str(parse_json('"' + re.sub(r"\\+", r"\\", escapes[0]) + '"'))
    return escapes[0]


def _spellings(character: str) -> str:
    if character.isascii() and character.isprintable():
        return re.escape(character)
    escaped = json.dumps(character)[1:-1].replace("\\", r"\\*")
    return f"(?:{re.escape(character)}|(?i:{escaped}))"
