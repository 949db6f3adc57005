"""Fields of JSON that may have any shape."""

from typing import Any

Entry = dict[str, Any]


def mapping(value: object) -> Entry:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def mappings(value: object) -> list[Entry]:
    return [item for item in listed(value) if isinstance(item, dict)]


def label(value: object) -> str:
    """A name or an id, which some programs write as a number."""
    return str(value) if isinstance(value, str | int) else ""


def first(entry: Entry, *keys: str) -> Any:
    for key in keys:
        if entry.get(key) is not None:
            return entry[key]
    return None
