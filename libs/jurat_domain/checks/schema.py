"""The check that the final message is JSON of a given shape."""

import json
import re
from typing import Any

from pydantic import JsonValue, ValidatorFunctionWrapHandler, field_validator

from jurat_domain.allowance import Total, current_allowance, one_allowance
from jurat_domain.base import JsonObject
from jurat_domain.checks.base import Finding, Undecidable
from jurat_domain.checks.message import TextCheck
from jurat_domain.checks.time_limit import OutOfTime, time_limit
from jurat_domain.judging.evidence import cite_start
from jurat_domain.limits import MAX_SCHEMA_VALUES, MAX_TEXT, MAX_TOTAL_SCHEMA_VALUES
from jurat_domain.record import Record
from jurat_domain.text import parse_json, shorten

SCHEMA_SECONDS = 5

_ALL_SCHEMAS = Total("schemas", MAX_TOTAL_SCHEMA_VALUES, "values")
_FENCE = re.compile(r"\A```\w*[ \t\r]*\n(.*)```\Z", re.DOTALL)

# jsonschema is imported where it is used: it is slow to load, and few projects need it.


class JsonCheck(TextCheck):
    """A check on a final message that must be JSON."""

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        evidence = (cite_start(record, step),)
        try:
            value = parse_json(_FENCE.sub(r"\1", answer.strip()))
        except ValueError as error:
            return Finding(False, f"The final message is not JSON: {error}.", evidence)
        return self.examine_json(value)._replace(evidence=evidence)

    def examine_json(self, answer: JsonValue) -> Finding:
        raise NotImplementedError


class FitsSchema(JsonCheck):
    """The final message is JSON that fits the schema. A code fence around it is ignored."""

    may_be_slow = True

    json_schema: JsonObject

    @field_validator("json_schema", mode="wrap")
    @classmethod
    def _is_schema(cls, given: Any, parse: ValidatorFunctionWrapHandler) -> Any:
        if current_allowance().is_stored:
            return parse(given)
        # Count first: parsing copies the schema, which YAML aliases can make huge.
        values = _count_values(given)
        schema = parse(given)
        # An imported table may have a `const` for each row, and any value will do for it.
        if schema.keys() <= {"const"}:
            return schema
        from jurat_domain.checks.schema_rules import require_valid

        with one_allowance():
            current_allowance().validate_once(json.dumps(schema), values, _ALL_SCHEMAS, lambda: require_valid(schema))
        return schema

    def examine_json(self, answer: JsonValue) -> Finding:
        from jsonschema.exceptions import best_match

        from jurat_domain.checks.schema_keywords import validator_for

        # Refuse this pair: jsonschema's `unevaluatedProperties` would run the patterns with no time limit.
        source = json.dumps(self.json_schema)
        if '"unevaluatedProperties":' in source and '"patternProperties":' in source:
            raise Undecidable("A schema cannot have both unevaluatedProperties and patternProperties.")
        try:
            with time_limit(SCHEMA_SECONDS):
                mismatch = best_match(validator_for(self.json_schema).iter_errors(answer))
        except OutOfTime:
            raise Undecidable(f"Checking the schema took longer than the limit of {SCHEMA_SECONDS} seconds.") from None
        if mismatch:
            return Finding(False, f"At {mismatch.json_path}: {shorten(mismatch.message, 300)}.")
        return Finding(True, "The final message fits the schema.")


def _count_values(schema: object) -> int:
    """Count the values of a schema, or raise ValueError as soon as it proves too large."""
    values = [schema]
    characters = 0
    for value in values:
        if isinstance(value, dict):
            values += value.values()
            characters += sum(len(str(key)) for key in value)
        elif isinstance(value, list):
            values += value
        elif isinstance(value, str):
            characters += len(value)
        if len(values) > MAX_SCHEMA_VALUES:
            raise ValueError(f"has more than the limit of {MAX_SCHEMA_VALUES:,} values: share repeated parts with $ref")
        if characters > MAX_TEXT:
            raise ValueError(f"has more than the limit of {MAX_TEXT:,} characters: shorten its texts")
    return len(values)
