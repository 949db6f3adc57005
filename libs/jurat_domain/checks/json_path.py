"""The check that the final message is JSON with a given value at a path."""

import json
import re
from contextlib import suppress
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from jurat_domain.arguments import includes
from jurat_domain.base import Name, restore_unquoted
from jurat_domain.checks.base import Finding
from jurat_domain.checks.schema import JsonCheck
from jurat_domain.checks.tolerance import Tolerance, is_within, with_tolerance
from jurat_domain.folding import fold_for, fold_typography
from jurat_domain.text import parse_json, shorten

_KEY = re.compile(r"""\.([^.\[\]*]+)|\[(-?[0-9]{1,9})\]|\["([^"]*)"\]|\['([^']*)'\]""")
_INDEX = re.compile(r"-?[0-9]{1,9}")


def keys_of(path: str) -> list[str]:
    """Split `$.items[0].sku` or `items.0.sku` into its keys."""
    opens_with_key = path != "$" and not path.startswith(("$.", "$[", "["))
    steps = f".{path}" if opens_with_key else path.removeprefix("$")
    if _KEY.sub("", steps):
        raise ValueError('should name one value, as $.items[0].sku or $["a.b"] do, without wildcards or filters')
    return ["".join(groups) for groups in _KEY.findall(steps)]


def _valid_path(path: str) -> str:
    keys_of(path)
    return path


def _storable(value: object) -> object:
    """Write null as text, since events and requests leave out a field that is null."""
    return "null" if value is None else restore_unquoted(value)


class HasValueAt(JsonCheck):
    """The final message is JSON with this value at the path. A code fence around it is ignored."""

    json_path: Annotated[Name, AfterValidator(_valid_path)]
    # Do not name it `equals`: a release that lacks this check would read it as that one.
    value: Annotated[JsonValue, BeforeValidator(_storable)] = Field(
        description="A text also matches the number, boolean, list or object that it spells in JSON."
    )
    tolerance: Tolerance = 0.0
    ignore_case: bool = False

    @model_validator(mode="after")
    def _tolerance_needs_number(self) -> Self:
        if self.tolerance and type(_spelled(self.value)) not in (int, float):
            raise ValueError("a tolerance needs a value that is a number")
        return self

    def examine_json(self, answer: JsonValue) -> Finding:
        try:
            found = _follow(answer, keys_of(self.json_path))
        except LookupError:
            return Finding(False, f"The final message has nothing at {self.json_path}.")
        stated = f"The value at {self.json_path} is {_shown(found)}"
        if self._matches(found):
            return Finding(True, f"{stated}.")
        return Finding(False, f"{stated}, not {with_tolerance(_shown(self.value), self.tolerance)}.")

    def _matches(self, found: JsonValue) -> bool:
        if isinstance(found, str) and isinstance(self.value, str) and self.value != "null":
            fold = fold_for(self.value, fold_typography, self.ignore_case)
            return fold(found) == fold(self.value)
        expected = _spelled(self.value)
        if (type(found) is int or type(found) is float) and (type(expected) is int or type(expected) is float):
            return is_within(found, expected, self.tolerance)
        return includes(found, expected) and includes(expected, found)


def _follow(value: JsonValue, keys: list[str]) -> JsonValue:
    for key in keys:
        if isinstance(value, dict):
            value = value[key]
        elif isinstance(value, list) and _INDEX.fullmatch(key):
            value = value[int(key)]
        else:
            raise LookupError(key)
    return value


def _spelled(value: JsonValue) -> JsonValue:
    """Parse a text that spells a JSON value. Python writes True, and a spreadsheet TRUE."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = parse_json(value.lower() if value.isalpha() else value)
    return value


def _shown(value: JsonValue) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 200)
