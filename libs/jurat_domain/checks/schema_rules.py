"""Refuse a JSON Schema that is invalid, or that would cost too much to check."""

from collections.abc import Iterator
from typing import Any

from jsonschema import SchemaError
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from jurat_domain.checks.schema_keywords import dialect_of
from jurat_domain.limits import MAX_SCHEMA_VALUES
from jurat_domain.patterns import valid_pattern
from jurat_domain.text import shorten

_SAME_VALUE_KEYWORDS = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")


def require_valid(schema: dict[str, Any]) -> None:
    """Raise ValueError now, before a run has been paid for."""
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("is not a JSON Schema: $schema should be text")
    try:
        # Without a format checker, since it would compile each pattern with no limit.
        dialect_of(schema).check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise ValueError(f"is not a JSON Schema: {shorten(error.message, 300)}") from None
    counts: dict[int, int] = {}
    try:
        for part, resolver in _parts(schema):
            _require_patterns(part)
            _count_applied(part, resolver, counts)
    except RecursionError:
        raise ValueError("has too long a chain of $ref: refer to the last part directly") from None


def _parts(schema: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yield the schema and each schema inside it, with the resolver of its references."""
    root: Resource[Any] = DRAFT202012.detect(schema).create_resource(schema)
    address = root.id() or ""
    # Crawl once, or each reference to an anchor would walk the whole schema.
    pending = [(root, Registry().with_resource(address, root).crawl().resolver(address))]
    for resource, resolver in pending:
        if isinstance(resource.contents, dict):
            yield resource.contents, resolver
        pending.extend((part, resolver.in_subresource(part)) for part in resource.subresources())


def _require_patterns(part: dict[str, Any]) -> None:
    patterns = [part["pattern"]] if "pattern" in part else []
    for pattern in [*patterns, *part.get("patternProperties", ())]:
        try:
            valid_pattern(pattern)
        except ValueError as error:
            raise ValueError(f"pattern '{shorten(pattern, 60)}': {error}") from None


def _count_applied(part: Any, resolver: Any, counts: dict[int, int]) -> int:
    """Count the schemas that `part` applies to one value. Two references at each of 30 levels make a billion."""
    if not isinstance(part, dict):
        return 1
    if id(part) in counts:
        return counts[id(part)]
    counts[id(part)] = 1  # A cycle ends here.
    count = 1
    for keyword in _SAME_VALUE_KEYWORDS:
        inner = part.get(keyword, [])
        for each in inner if isinstance(inner, list) else [inner]:
            # A part with an id resolves its references from there, so it is counted when `_parts` yields it.
            has_id = isinstance(each, dict) and ("$id" in each or "id" in each)
            count += 1 if has_id else _count_applied(each, resolver, counts)
    if isinstance(reference := part.get("$ref"), str):
        try:
            target = resolver.lookup(reference)
        except Unresolvable:
            raise ValueError(f"$ref '{shorten(reference, 200)}' names no part of this schema") from None
        count += _count_applied(target.contents, target.resolver, counts)
    if count > MAX_SCHEMA_VALUES:
        raise ValueError(
            f"applies more than the limit of {MAX_SCHEMA_VALUES:,} schemas to one value once each $ref is followed: "
            "refer to the same parts less often"
        )
    counts[id(part)] = count
    return count
