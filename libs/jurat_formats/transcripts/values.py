"""Finds the JSON values in a text that may also hold log lines, prose and broken lines."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import from_json

from jurat_domain.text import without_lone_surrogates

_OPENING = r'(?=\{\s*"|\[\s*\{)'
_OBJECT = re.compile(r'\{\s*"')
_BRACKETS = re.compile(r"(?:\[\s*){1,3}\Z")
_UNINDENTED = re.compile(rf"\n{_OPENING}")
_TOO_DEEP = re.compile(r'(?:(?:\[|\{"\w*":) ?){60}|$', re.MULTILINE)

# Use `json` because `raw_decode` reports where a value ends. NaN, infinities and huge integers stay text.
_DECODER = json.JSONDecoder(
    parse_constant=str,
    parse_float=lambda digits: number if math.isfinite(number := float(digits)) else digits,
    parse_int=lambda digits: int(digits) if len(digits) < 100 else digits,
)


class Found(NamedTuple):
    value: Any
    start: int
    end: int
    whole: bool = True
    """False if the JSON is malformed. `value` is then the part before the error."""


class _NoLineCount(str):
    """Stops each JSONDecodeError from counting the lines before it, which is quadratic with many errors."""

    def count(self, *_: object) -> int:
        return 0


def values_in(text: str) -> Iterator[Found]:
    """Find each object and list of objects, also after other text on its line.

    The lines that an unclosed value swallowed are scanned again. `budget` keeps that from taking quadratic time.
    """
    text = _NoLineCount(text)
    budget = 4 * len(text)
    at = 0
    while opening := _OBJECT.search(text, at):
        start = opening.start()
        if start - at > 1 or text[at] == "[":
            brackets = _BRACKETS.search(text, max(at, start - 100), start)
            start = brackets.start() if brackets else start
        if budget < 0:
            yield from _values_in_pieces(text, start)
            return
        try:
            value, at = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            end = len(text) if error.msg.startswith("Unterminated") else error.pos
            if following := _UNINDENTED.search(text, start, end + 2):
                budget -= end - following.start()
                end = following.start()
            yield Found(_parse_partial(text[start:end]), start, end, whole=False)
            at = max(end, opening.end())
        except RecursionError:
            end = next(_TOO_DEEP.finditer(text, start)).start()
            yield Found(_parse_partial(text[start:end]), start, end, whole=False)
            at = following.start() if (following := _UNINDENTED.search(text, start)) else len(text)
            budget -= len(text) - at
        else:
            yield Found(value, start, at)


def _values_in_pieces(text: str, start: int) -> Iterator[Found]:
    """Split the text at each unindented line that opens a value, and search each piece separately."""
    for end in chain((following.start() for following in _UNINDENTED.finditer(text, start)), [len(text)]):
        for one in values_in(text[start:end]):
            yield Found(one.value, start + one.start, start + one.end, one.whole)
        start = end + 1


def _parse_partial(beginning: str) -> Any:
    with suppress(ValueError):
        return decoded(json.dumps(from_json(beginning.rstrip(), allow_partial="trailing-strings")))
    return None


def decoded(value: Any) -> Any:
    """Parse a string of JSON. Return anything else unchanged."""
    if isinstance(value, str):
        try:
            return _DECODER.decode(without_lone_surrogates(value))
        except (ValueError, RecursionError):
            return value
    return value
