"""Collects the fields that no reader removed, so that unknown output stays in the transcript."""

import re
from functools import lru_cache

from jurat_formats.transcripts.fields import snake_case
from jurat_formats.transcripts.reading import Items, Leftover

# Fields with these names are dropped if their value is a number, a time or a single word.
_METADATA = re.compile(
    r"(?:.*[_.-])?(?:ids?|uuid|index|idx|timestamp|time|at|ts|date|created|ms|ns|seconds|duration|latency|tokens"
    r"|cost|model|model_name|provider|version|fingerprint|signature|tier|object|number|obfuscation)"
)
_SCALAR = re.compile(r"\S+|[\d/-]+ [\d:.+-]+")


def leftovers(value: object) -> Items:
    """Empty `value`, and return each text and number left in it, with its field path."""
    found: Items = []
    if value:
        _collect(value, "", "", found)
    return found


def _collect(value: object, path: str, key: str, found: Items) -> None:
    if isinstance(value, dict):
        for name, child in value.items():
            if child:
                _collect(child, f"{path}.{name}" if path else name, name, found)
        value.clear()
    elif isinstance(value, list):
        for child in value:
            if child:
                _collect(child, path, key, found)
        value.clear()
    elif value is not True and not (is_metadata(key) and _SCALAR.fullmatch(str(value))):
        found.append(Leftover(str(value), path))


@lru_cache(1000)
def is_metadata(key: str) -> bool:
    return len(key) < 100 and bool(_METADATA.fullmatch(snake_case(key)))
