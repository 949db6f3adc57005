"""A JSON Schema validator that keeps to time limits, and whose `uniqueItems` takes linear time."""

import re
from collections.abc import Hashable, Iterator
from datetime import datetime, time
from fractions import Fraction
from math import inf
from typing import Any

import jsonschema
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from referencing import Registry

from jurat_domain.checks.base import search
from jurat_domain.checks.time_limit import require_time_left
from jurat_domain.text import shorten

Errors = Iterator[ValidationError]


def dialect_of(schema: Any) -> Any:
    return validators.validator_for(schema, default=_DIALECTS["202012"])


def validator_for(schema: Any) -> Any:
    # An empty registry keeps `$ref` from fetching anything.
    return dialect_of(schema)(schema, registry=Registry(), format_checker=_FORMATS)


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Errors:
    if isinstance(value, str) and not search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, value: Any, _schema: Any) -> Errors:
    if isinstance(value, dict):
        for pattern, subschema in patterns.items():
            for key in value:
                if search(pattern, key):
                    yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _additional_properties(validator: Any, allowed: Any, value: Any, schema: Any) -> Errors:
    """Take out the keys that a pattern matches, and leave the rest to the library's keyword."""
    if isinstance(value, dict):
        for pattern in schema.get("patternProperties", ()):
            value = {key: item for key, item in value.items() if not search(pattern, key)}
        keyword = Draft202012Validator.VALIDATORS["additionalProperties"]
        yield from keyword(validator, allowed, value, {"properties": schema.get("properties", {})})


def _multiple_of(_validator: Any, step: float, value: Any, _schema: Any) -> Errors:
    """Divide as exact decimals: as floats, 19.99 is not a multiple of 0.01."""
    if type(value) in (int, float) and (value in (inf, -inf) or Fraction(str(value)) % Fraction(str(step))):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _unique_items(_validator: Any, wanted: bool, value: Any, _schema: Any) -> Errors:
    if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _hashable(value: Any) -> Hashable:
    """Make a JSON value hashable, so that 1 equals 1.0 but not true."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value


def _is_date_and_time(text: str) -> bool:
    """Accept a missing time zone, since pydantic writes none for a naive datetime."""
    return ":" in text and bool(datetime.fromisoformat(text.upper()))


_KEYWORDS = {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
}


def _bounded_dialect(draft: str) -> Any:
    """Extend the library's validator for a draft with Jurat's keywords and limits."""
    # `version` registers the class as its dialect's validator, for the whole process. Without that, a subschema with a
    # `$schema` of its own would get the library's keywords.
    dialect = validators.extend(getattr(jsonschema, f"Draft{draft}Validator"), _KEYWORDS, version=f"draft{draft}")  # type: ignore[no-untyped-call]
    evolve, descend = dialect.evolve, dialect.descend

    def evolve_in_time(validator: Any, **changes: Any) -> Any:
        """Test the time limit. The library calls this for every subschema that it enters."""
        require_time_left()
        return evolve(validator, **changes)

    def descend_with_short_errors(validator: Any, *args: Any, **options: Any) -> Errors:
        require_time_left()
        return map(_shortened, descend(validator, *args, **options))

    dialect.evolve, dialect.descend = evolve_in_time, descend_with_short_errors
    return dialect


def _shortened(error: ValidationError) -> ValidationError:
    """Shorten an error's message: it quotes the whole value, and `anyOf` keeps the errors of all its branches."""
    error.message = shorten(error.message, 300)
    error.args = (error.message,)
    return error


_DIALECTS = {draft: _bounded_dialect(draft) for draft in ("3", "4", "6", "7", "201909", "202012")}

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
# Define these three formats here, since jsonschema needs optional packages to check them.
_FORMATS.checks("date-time", ValueError)(lambda value: not isinstance(value, str) or _is_date_and_time(value))
_FORMATS.checks("time", ValueError)(lambda value: not isinstance(value, str) or bool(time.fromisoformat(value)))
_FORMATS.checks("uri")(lambda value: not isinstance(value, str) or bool(_URI.fullmatch(value)))
