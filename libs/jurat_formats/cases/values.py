"""Converts a file's values, which may have any shape, to text, numbers, lists and mappings."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from jurat_domain.base import restore_unquoted
from jurat_domain.limits import MAX_SCENARIOS
from jurat_domain.refusals import Refusal, TooLarge
from jurat_formats.documents import decode, parse_document

Fields = dict[str, Any]
Records = Sequence[tuple[str, object]]
"""Rows or objects, each with its place in the file."""

_NAME_THE_ENCODING = (
    "name the file's encoding, as in --encoding cp1252 (or cp1251, shift_jis, gbk), or save it as UTF-8"
)


class NoEquivalent(Exception):
    """A part of an imported test cannot be expressed in a scenario. The message says which part."""


def decode_import(content: bytes, encoding: str | None) -> str:
    text = re.sub("\r\n?", "\n", decode(content, encoding, _NAME_THE_ENCODING))
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refusal(f"line {line} is not text: it has a NUL character")
    return text


def json_lines(text: str) -> Records:
    lines = [(f"line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    require_within_limit(len(lines))
    return [(place, _parse_line(place, line)) for place, line in lines]


def _parse_line(place: str, line: str) -> Any:
    try:
        return parse_document(line, is_json=True)
    except Refusal as refusal:
        cause = str(refusal)
        if cause.startswith("line 1"):
            raise Refusal(place + cause.removeprefix("line 1")) from None
        raise Refusal(f"{place}: {cause}") from None


def require_within_limit(cases: int) -> None:
    if cases > MAX_SCENARIOS:
        raise TooLarge(f"has more than the limit of {MAX_SCENARIOS:,} cases")


def text_of(value: object) -> str:
    """Render text and numbers as they were typed, and lists and mappings as JSON."""
    if isinstance(value, str):
        return "" if value.isspace() else str(value)
    if isinstance(value, list | dict):
        return json.dumps(restore_unquoted(value), ensure_ascii=False) if value else ""
    return "" if value is None else json.dumps(value)


def is_true(value: object) -> bool:
    return text_of(value).lower() == "true"


def is_false(value: object) -> bool:
    return text_of(value).lower() == "false"


def number(value: object) -> Fraction:
    if not re.fullmatch(r"\d{1,15}(\.\d{0,30})?|\.\d{1,30}", text_of(value)):
        raise NoEquivalent(f"'{text_of(value)}' is not a number")
    return Fraction(text_of(value))


def listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value or text_of(value) else []


def mapping(value: object, place: str) -> Fields:
    if value is not None and not isinstance(value, dict):
        raise Refusal(f"{place} should be a mapping of keys to values")
    return value or {}


def require_known(fields: Fields, known: tuple[str, ...], reason: str) -> None:
    for key, value in fields.items():
        if key not in known and text_of(value):
            raise NoEquivalent(reason.format(key))


def labelled(values: Fields) -> str:
    if len(values) == 1:
        return text_of(*values.values())
    return "\n".join(f"{key}: {text}" for key, value in values.items() if (text := text_of(value)))
