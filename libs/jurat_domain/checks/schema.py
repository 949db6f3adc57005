"""The check that the final message is JSON of a given shape."""

import json
import re
from typing import Any

from pydantic import field_validator

from jurat_domain.base import JsonObject
from jurat_domain.checks.base import Finding, Undecidable
from jurat_domain.checks.message import TextCheck
from jurat_domain.judging.evidence import cite_start
from jurat_domain.record import Record
from jurat_domain.text import parse_json, shorten

_FENCE = re.compile(r"\A```\w*[ \t\r]*\n(.*)```\Z", re.DOTALL)

# jsonschema is imported where it is used: it is slow to load, and few projects need it.


class FitsSchema(TextCheck):
    """The final message is JSON that fits the schema. A code fence around it is ignored."""

    may_be_slow = True

    json_schema: JsonObject

    @field_validator("json_schema")
    @classmethod
    def _is_schema(cls, schema: JsonObject) -> JsonObject:
        from jsonschema import Draft202012Validator, SchemaError, validators

        if not isinstance(schema.get("$schema", ""), str):
            raise ValueError("is not a JSON Schema: $schema should be text")
        try:
            validators.validator_for(schema, default=Draft202012Validator).check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"is not a JSON Schema: {error.message}") from None
        _require_references(schema)
        return schema

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        from jsonschema.exceptions import best_match

        from jurat_domain.checks.schema_keywords import validator_for

        evidence = (cite_start(record, step),)
        try:
            value = parse_json(_FENCE.sub(r"\1", answer.strip()))
        except ValueError as error:
            return Finding(False, f"The final message is not JSON: {error}.", evidence)
        # Refuse this pair: jsonschema's `unevaluatedProperties` would run the patterns with no time limit.
        source = json.dumps(self.json_schema)
        if '"unevaluatedProperties":' in source and '"patternProperties":' in source:
            raise Undecidable("A schema cannot have both unevaluatedProperties and patternProperties.")
        if mismatch := best_match(validator_for(self.json_schema).iter_errors(value)):
            return Finding(False, f"At {mismatch.json_path}: {shorten(mismatch.message, 300)}.", evidence)
        return Finding(True, "The final message fits the schema.", evidence)


def _require_references(schema: JsonObject) -> None:
    """Reject a broken `$ref` now, before a run has been paid for."""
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
