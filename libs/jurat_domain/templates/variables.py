"""A scenario's variables, and how their values pass into and out of a template."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from jurat_domain.text import Unquoted, first_few, map_text

Variables = Mapping[str, Any]

FORMULA_ERRORS = frozenset(("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"))
_NOT_LETTER_OR_DIGIT = re.compile(r"[\W_]+")


class Unfilled(Exception):
    """A template cannot be filled. The message says why."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.path = list(path)


@lru_cache(10_000)
def loose(name: str) -> str:
    """Drop letter case and separators, so that `order_id` finds the column "Order ID"."""
    return _NOT_LETTER_OR_DIGIT.sub("", name).casefold()


def find(name: str, variables: Variables) -> str | None:
    """Return the key of the variable that a template calls `name`."""
    return name if name in variables else _find_loosely(name, tuple(variables))


@lru_cache(10_000)
def _find_loosely(name: str, keys: tuple[str, ...]) -> str | None:
    found = [key for key in keys if loose(key) == loose(name)]
    if len(found) > 1:
        raise Unfilled(f"'{name}' may mean any of {first_few(found)}: rename all but one")
    return found[0] if found else None


class _AsTyped(float):
    """A number that prints as it was typed: 59.90, and not 59.9."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Text(str):
    """Text that refuses the conditions that would silently go wrong, as a cell's "false" is true and "3" is not 3."""

    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        if self.strip().lower() in ("false", "no", "0"):
            raise ValueError(f"'{self}' is text, which counts as true: write `| bool`, or `!= ''` to test for a value")
        return len(self) > 0

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float):
            raise ValueError(f"'{self[:40]}' is text: compare it with text, or convert it with `| float` or `| bool`")
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def as_operand(value: Any) -> Any:
    """Give numbers and booleans their types, for comparisons and arithmetic."""
    return map_text(value, _typed)


def _typed(text: str) -> Any:
    if not isinstance(text, Unquoted):
        return _Text(text)
    if not isinstance(value := text.value(), float):
        return value
    number = _AsTyped(value)
    number.text = str(text)
    return number


def as_written(value: Any) -> Any:
    """Turn numbers and booleans into `Unquoted`, which a field takes as text or as a number, whichever it needs."""
    if isinstance(value, _Text):
        return str(value)
    if isinstance(value, bool | int | float):
        return Unquoted(value if isinstance(value, _AsTyped) else json.dumps(value, allow_nan=False))
    if isinstance(value, list | tuple | Iterator):
        return [as_written(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_written(item) for key, item in value.items()}
    return value
