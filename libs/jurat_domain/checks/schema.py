"""The check that the final message is JSON of a given shape."""

import re
from collections.abc import Hashable, Iterator
from datetime import datetime, time
from fractions import Fraction
from functools import cache
from importlib import import_module
from math import inf
from types import SimpleNamespace
from typing import Any

from pydantic import JsonValue, field_validator

from jurat_domain.base import JsonObject
from jurat_domain.checks.base import Finding, search
from jurat_domain.checks.message import TextCheck
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Record
from jurat_domain.text import parse_json, shorten

_FENCE = re.compile(r"\A```\w*[ \t\r]*\n(.*)```\Z", re.DOTALL)
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+")

# jsonschema is imported where it is used: it is slow to load, and few projects need it.


class FitsSchema(TextCheck):
    """A code fence around the whole message is ignored."""

    may_be_slow = True

    json_schema: JsonObject

    @field_validator("json_schema")
    @classmethod
    def _is_schema(cls, schema: JsonObject) -> JsonObject:
        from jsonschema import SchemaError

        try:
            _dialect(schema).check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"is not a JSON Schema: {error.message}") from None
        _require_references(schema)
        return schema

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        from jsonschema import exceptions
        from referencing import Registry

        evidence = (cite(record, step, 0, 300),)
        try:
            value = parse_json(_FENCE.sub(r"\1", answer.strip()))
        except ValueError as error:
            return Finding(False, f"The final message is not JSON: {error}.", evidence)
        # With its `$schema`, a reference to the whole would lead back to the library's own keywords.
        schema = {key: part for key, part in self.json_schema.items() if key != "$schema"}
        # An empty registry keeps `$ref` from fetching anything.
        validator = _bounded(_dialect(self.json_schema))(schema, registry=Registry(), format_checker=_formats())
        misfit = exceptions.best_match(validator.iter_errors(value))
        if misfit:
            return Finding(False, f"At {misfit.json_path}: {shorten(misfit.message, 300)}.", evidence)
        return Finding(True, "The final message fits the schema.", evidence)


def _dialect(schema: JsonObject) -> Any:
    from jsonschema import Draft202012Validator, validators

    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("is not a JSON Schema: $schema should be text")
    return validators.validator_for(schema, default=Draft202012Validator)


def _require_references(schema: JsonObject) -> None:
    """Else a broken `$ref` would show only once the agent has been paid for."""
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root: Resource[Any] = DRAFT202012.detect(schema).create_resource(schema)
    pending = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in pending:
        if isinstance(resource.contents, dict) and isinstance(reference := resource.contents.get("$ref"), str):
            try:
                resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(f"$ref '{shorten(reference, 200)}' names no part of this schema") from None
        pending.extend((part, resolver.in_subresource(part)) for part in resource.subresources())


@cache
def _bounded(dialect: Any) -> Any:
    """The library's patterns may never end, and its `uniqueItems` compares each object with every other."""
    from jsonschema import validators

    # It searches in several keywords, and a subschema with its own `$schema` would escape any extension of them.
    for module in ("_keywords", "_legacy_keywords", "_utils"):
        vars(import_module(f"jsonschema.{module}"))["re"] = SimpleNamespace(search=search)
    keywords = {"uniqueItems": _unique_items, "multipleOf": _multiple_of}
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]


@cache
def _formats() -> Any:
    """The library checks the last three only if further packages happen to be installed."""
    from jsonschema import FormatChecker

    formats = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
    formats.checks("date-time", ValueError)(lambda value: not isinstance(value, str) or _is_date_and_time(value))
    formats.checks("time", ValueError)(lambda value: not isinstance(value, str) or bool(time.fromisoformat(value)))
    formats.checks("uri")(lambda value: not isinstance(value, str) or bool(_URI.fullmatch(value)))
    return formats


def _is_date_and_time(text: str) -> bool:
    """The time zone may be missing, as it is in what pydantic writes for a naive datetime."""
    return ":" in text and bool(datetime.fromisoformat(text.upper()))


def _multiple_of(_validator: object, step: float, value: JsonValue, _schema: object) -> Iterator[Exception]:
    """Divide the numbers as they are written. In binary, 19.99 is no multiple of 0.01."""
    from jsonschema import ValidationError

    if type(value) in (int, float) and (value in (inf, -inf) or Fraction(str(value)) % Fraction(str(step))):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _unique_items(_validator: object, wanted: bool, value: JsonValue, _schema: object) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _hashable(value: JsonValue) -> Hashable:
    """In JSON, 1 is 1.0 but not true."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return (bool, value) if isinstance(value, bool) else value
