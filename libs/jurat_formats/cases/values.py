"""A file's values, which may have any shape, as the shape that is wanted."""

import json
from typing import Any

from jurat_domain.base import as_typed
from jurat_domain.refusals import Refusal

Fields = dict[str, Any]


def text_of(value: object) -> str:
    """Text and numbers as they were typed, and anything larger as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(as_typed(value), ensure_ascii=False) if value else ""
    text = "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)
    return "" if text.isspace() else text


def is_true(value: object) -> bool:
    return text_of(value).lower() == "true"


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value or text_of(value) else []


def mapping(value: object, place: str) -> Fields:
    if value is not None and not isinstance(value, dict):
        raise Refusal(f"{place} should be a mapping of keys to values")
    return value or {}


def labelled(values: Fields) -> str:
    """Named inputs as one message."""
    if len(values) == 1:
        return text_of(*values.values())
    return "\n".join(f"{key}: {text}" for key, value in values.items() if (text := text_of(value)))
