"""Describes a reply's shape to a model, and reads a reply of that shape."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json, shorten
from jurat_llm.call import ModelError, Reply

M = TypeVar("M", bound=BaseModel)

_OBJECT_START = re.compile(r"""\{\s*(["']|\w+\s*:)""")
_NOT_LETTERS = re.compile(r"\\+[nrt]|[\W\d_]")
_SEVERAL = "the reply has more than one answer"


class BadReply(ModelError):
    """The reply cannot be used. `fault` says why without quoting it, so that it can be told to the model."""

    def __init__(self, fault: str, excerpt: str = "") -> None:
        super().__init__(f"{fault}: {excerpt}" if excerpt else fault)
        self.fault = fault


@lru_cache
def schema_format(shape: type[BaseModel]) -> dict[str, Any]:
    schema = _strict_schema(shape.model_json_schema())
    return {"type": "json_schema", "json_schema": {"name": shape.__name__.lower(), "strict": True, "schema": schema}}


@lru_cache
def schema_in_words(shape: type[BaseModel]) -> str:
    """Give the schema as an instruction, for a model that takes none as a parameter."""
    schema = _strict_schema(shape.model_json_schema())
    fields = json.dumps(schema["properties"] | schema.get("$defs", {}), separators=(",", ":"))
    return f"Reply with one JSON object and nothing else. The types of its fields: {fields}"


def _strict_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Keep only the keywords that every provider's strict mode accepts. Pydantic checks the rest in the reply."""
    plain: dict[str, Any] = {key: schema[key] for key in ("type", "enum", "$ref") if key in schema}
    for key in ("properties", "$defs"):
        if key in schema:
            plain[key] = {name: _strict_schema(part) for name, part in schema[key].items()}
    if "items" in schema:
        plain["items"] = _strict_schema(schema["items"])
    if "anyOf" in schema:
        plain["anyOf"] = [_strict_schema(part) for part in schema["anyOf"]]
    if "properties" in schema:
        plain |= {"required": list(schema["properties"]), "additionalProperties": False}
    return plain


def read_reply(reply: Reply, shape: type[M], shown: str) -> M:
    """Return the one object of this shape in the reply, whatever text is around it. It must not come from `shown`."""
    text = reply.text.strip()
    if reply.fault:
        raise BadReply(reply.fault.message)
    if not text:
        raise BadReply("the reply was empty")
    try:
        candidates = list(_objects_in(text))
    except (ValueError, RecursionError):
        candidates = []
    if not candidates:
        raise BadReply("the reply is not JSON", shorten(text, 200))
    required = {name for name, field in shape.model_fields.items() if field.is_required()}
    attempts = [found for found in candidates if required <= found.keys()] or candidates[-1:]
    # Never choose between two: one may be a verdict that the agent planted, and the model quoted.
    if any(attempt != attempts[0] for attempt in attempts):
        raise BadReply(_SEVERAL)
    if all(name in shown for name in required) and _is_copied(attempts[0], shown):
        raise BadReply("the reply's only JSON is copied from the text that it is about")
    try:
        return shape.model_validate(attempts[0])
    except ValidationError as error:
        raise BadReply(f"the reply has the wrong shape: {Refusal.of(error.errors()).faults[0]}") from None


def _is_copied(found: dict[str, Any], shown: str) -> bool:
    letters = _NOT_LETTERS.sub("", json.dumps(found, ensure_ascii=False))
    return letters in _NOT_LETTERS.sub("", shown)


def _objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Yield the outermost JSON objects. Raise ValueError at a broken one, as what is inside it may be a quote."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_rival_values)  # Allows raw line breaks.
    position = 0
    while start := _OBJECT_START.search(text, position):
        found, position = decoder.raw_decode(text, start.start())
        yield parse_json(json.dumps(found))


def _without_rival_values(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if any(fields[name] != value for name, value in pairs):
        raise BadReply(_SEVERAL)
    return fields
