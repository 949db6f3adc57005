"""Reads fields of JSON that may have any shape.

Readers remove each field that they read (`take`) or may ignore (`skip`). `leftovers.py` collects the rest.
"""

import re
from collections.abc import Container
from typing import Any

Entry = dict[str, Any]


def mapping(value: object) -> Entry:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def mappings(value: object) -> list[Entry]:
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return [value] if value and isinstance(value, dict) else []


def label(value: object) -> str:
    """Read a name or an id as text. Anything but a string or an integer gives empty text."""
    return str(value) if value is not None and isinstance(value, (str, int)) else ""


def first(entry: Entry, *keys: str) -> Any:
    for key in keys:
        if key in entry and entry[key] is not None:
            return entry[key]
    return None


def take(entry: Entry, *keys: str) -> Any:
    """Remove and return the first of these fields that is not None."""
    for key in keys:
        if key in entry and entry[key] is not None:
            return entry.pop(key)
    return None


def take_text(entry: Entry, *keys: str) -> str:
    """Remove and return the first of these fields that holds text or a whole number."""
    for key in keys:
        if key in entry and (text := label(entry[key])):
            del entry[key]
            return text
    return ""


def take_all(entry: Entry) -> Entry:
    taken = dict(entry)
    entry.clear()
    return taken


def skip(entry: Entry, keys: Container[str]) -> None:
    for key in list(entry):
        if key in keys:
            del entry[key]


def names(words: str) -> frozenset[str]:
    """Turn "a_b c" into {"a_b", "aB", "c"}."""
    return frozenset(name for word in words.split() for name in (word, _camel_case(word)))


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _camel_case(name: str) -> str:
    start, *rest = name.split("_")
    return start + "".join(word.capitalize() for word in rest) if start else name
