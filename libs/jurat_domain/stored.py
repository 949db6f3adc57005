"""Read data that Jurat stored earlier, even if it breaks validation rules added since."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema, from_json

from jurat_domain.allowance import unchecked

T = TypeVar("T")

_LIMITS = {"min_length", "max_length", "pattern", "ge", "gt", "le", "lt", "multiple_of"}
_VALIDATORS = {"function-before", "function-after", "function-wrap"}
_NESTED = {"schema", "items_schema", "keys_schema", "values_schema", "json_schema", "python_schema"}
_COLLECTIONS = {"fields", "choices", "definitions"}
_UNKNOWN_VARIANT = {"check", "kind", "union_tag_invalid", "literal_error"}

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_by_types: Callable[[Any], SchemaValidator] = cache(
    lambda shape: SchemaValidator(_without_rules(_adapter(shape).core_schema))
)


def read_stored(shape: type[T], data: str | bytes | dict[str, Any]) -> T:
    """Parse `data`, ignoring unknown fields. If validation fails, retry with only the types checked."""
    value: T
    try:
        validate = _adapter(shape).validate_python if isinstance(data, dict) else _adapter(shape).validate_json
        value = unchecked(validate, data, extra="ignore")
    except ValidationError:
        value = _by_types(shape).validate_python(data if isinstance(data, dict) else from_json(data), extra="ignore")
    return value


def names_unknown_variant(error: Exception) -> bool:
    """Whether reading failed on a kind of agent, check or status that a later release may have added."""
    return isinstance(error, ValidationError) and all(fault["type"] in _UNKNOWN_VARIANT for fault in error.errors())


def _without_rules(schema: Any) -> Any:
    """Copy a pydantic core schema without its limits and its validator functions."""
    if isinstance(schema, tuple):  # A choice of a union, with its label.
        return _without_rules(schema[0]), schema[1]
    if isinstance(schema, list):
        return [_without_rules(each) for each in schema]
    copy = {key: value for key, value in schema.items() if key not in _LIMITS}
    for key in copy.keys() & (_NESTED | _COLLECTIONS):
        if key in _COLLECTIONS and isinstance(copy[key], dict):
            copy[key] = {name: _without_rules(each) for name, each in copy[key].items()}
        else:
            copy[key] = _without_rules(copy[key])
    if copy["type"] in _VALIDATORS:
        return copy["schema"] | ({"ref": copy["ref"]} if "ref" in copy else {})
    if copy["type"] == "model":
        # Build the model with model_construct. For a "model" schema, pydantic would reuse the class's full validator.
        return core_schema.no_info_after_validator_function(
            lambda fields: copy["cls"].model_construct(**fields[0]), copy["schema"], ref=copy.get("ref")
        )
    return copy
