"""Parse, clean and shorten text and JSON from outside."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pydantic import JsonValue
from pydantic_core import from_json

from jurat_domain.limits import MAX_DEPTH

SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)


class Unquoted(str):
    """The source text of a number or boolean, so that a text field gets `1.10` and not `1.1`."""

    def value(self) -> Any:
        return json.loads(self.lower())


def without_lone_surrogates(source: str) -> str:
    """Replace each escaped lone surrogate, which no encoding can store, with an escaped U+FFFD."""
    if not SURROGATE_ESCAPE.search(source):
        return source
    return _ESCAPE.sub(lambda escape: r"\ufffd" if escape[1] else escape[0], source)


def repair_surrogates(text: str) -> str:
    """Join surrogate pairs, and replace lone surrogates with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse_json(source: str | bytes) -> Any:
    """Parse strict JSON, or raise ValueError."""
    text = repair_surrogates(source) if isinstance(source, str) else source.decode("utf-8-sig", "replace")
    return from_json(without_lone_surrogates(text), allow_inf_nan=False, cache_strings="keys")


def as_text(value: object) -> str:
    """Return a string as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def text_or_empty(value: object) -> str:
    return "" if value is None else as_text(value)


def too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children: list[object] = []
        for parent in level:
            if isinstance(parent, dict):
                children += parent.values()
            elif isinstance(parent, list):
                children += parent
        if not children:
            return False
        level = children
    return True


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    """Change every string of a JSON value, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    if isinstance(value, dict):
        return {change(str(key)): map_text(item, change) for key, item in value.items()}
    return value


def strings_in(value: JsonValue) -> Iterator[str]:
    """Yield every string of a JSON value, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def shorten(text: str, length: int = 2000) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def first_few(names: Sequence[str], most: int = 5, total: int | None = None) -> str:
    """Join names as "a, b and 7 more". Pass `total` if `names` is already truncated."""
    shown = names[:most]
    more = (total or len(names)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def first_few_quoted(texts: Sequence[str]) -> str:
    return first_few([f"“{shorten(text, 200)}”" for text in texts])
