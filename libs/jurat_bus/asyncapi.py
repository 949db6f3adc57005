"""The bus as an AsyncAPI 3 document, derived from the events and their subjects."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from inspect import cleandoc
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from jurat_bus import subjects
from jurat_bus.envelope import INLINE_BYTES, type_of
from jurat_domain.events import EVENTS, Event
from jurat_domain.exchange.inbox import InboxEvent, OfferedRun
from jurat_domain.plan import run_id

Json = dict[str, Any]

_CLOUD_EVENT = "application/cloudevents+json"
_SLOT = 987654
"""A run's id is parsed on the way to its subject, so a number must stand for the slot."""


def document() -> Json:
    published = [get_args(tagged)[0] for tagged in get_args(get_args(InboxEvent)[0])]
    schemas = _schemas(published, GenerateJsonSchema) | _schemas([*EVENTS, OfferedRun], _Extensible)
    messages = {kind.__name__: _published(kind) for kind in published}
    messages |= {kind.__name__: _announced(kind) for kind in EVENTS}
    messages["Take"] = {"description": "The body is ignored."}
    messages["Offer"] = {
        "description": "Null if no run comes within about a second.",
        "payload": {"oneOf": [_ref("components/schemas/OfferedRun"), {"type": "null"}]},
    }
    endings = [kind.__name__ for kind in published if "run_id" in kind.model_fields["data"].annotation.model_fields]
    channels = {
        "inbox": _channel(subjects.inbox("{sender}"), [kind.__name__ for kind in published]),
        "agent_inbox": _channel(subjects.agent_inbox("{agent}"), endings),
        "take": _channel(subjects.take("{agent}"), ["Take"]),
    }
    operations = {name: _operation("receive", name) for name in channels}
    channels["offer"] = _channel(None, ["Offer"])
    operations["take"]["reply"] = {"channel": _ref("channels/offer")}
    for address, kinds in addresses().items():
        name = re.sub(r"\.\{\w+\}", "", address).removeprefix(f"{subjects.EVENTS}.").replace(".", "_")
        name = name if name not in channels else f"{name}_{kinds[0]}"
        channels[name], operations[name] = _channel(address, kinds), _operation("send", name)
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Jurat", "version": version("jurat"), "description": "What Jurat takes and tells on NATS."},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages, "schemas": schemas},
    }


class _Extensible(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """What Jurat sends may gain fields."""
        return {k: v for k, v in super().model_schema(schema).items() if (k, v) != ("additionalProperties", False)}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """OpenAPI's discriminator is not valid in AsyncAPI."""
        return {k: v for k, v in super().tagged_union_schema(schema).items() if k != "discriminator"}


def _schemas(kinds: Sequence[Any], generator: type[GenerateJsonSchema]) -> Json:
    _, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in kinds],
        ref_template="#/components/schemas/{model}",
        schema_generator=generator,
    )
    return dict(definitions["$defs"])


def _ref(path: str) -> Json:
    return {"$ref": f"#/{path}"}


def _published(kind: Any) -> Json:
    (name,) = get_args(kind.model_fields["type"].annotation)
    return {"name": name, "contentType": _CLOUD_EVENT, "payload": _ref(f"components/schemas/{kind.__name__}")}


def _announced(kind: type[Event]) -> Json:
    head = {
        "specversion": {"const": "1.0"},
        "id": {"type": "string"},
        "source": {"const": "jurat"},
        "type": {"const": type_of(kind)},
        "time": {"type": "string", "format": "date-time"},
        "datacontenttype": {"const": "application/json"},
        "data": {"type": "object"},
    }
    spilled = f"Set if the data is over {INLINE_BYTES // 1024} KiB. Its large fields are then left out."
    payload = {
        "type": "object",
        "required": list(head),
        "properties": head | {"dataref": {"type": "string", "description": spilled}},
        "if": {"not": {"required": ["dataref"]}},
        "then": {"properties": {"data": _ref(f"components/schemas/{kind.__name__}")}},
    }
    described = {"description": cleandoc(kind.__doc__)} if kind.__doc__ else {}
    return {"name": type_of(kind), "contentType": _CLOUD_EVENT, "payload": payload} | described


def _channel(address: str | None, messages: list[str]) -> Json:
    return {
        "address": address,
        "parameters": {name: {} for name in re.findall(r"\{(\w+)\}", address or "")},
        "messages": {name: _ref(f"components/messages/{name}") for name in messages},
    }


def _operation(action: str, channel: str) -> Json:
    return {"action": action, "channel": _ref(f"channels/{channel}")}


class _Parameter(str):
    """Stands for a field, or for any field within it, and leaves that field's name in the subject."""

    def __getattr__(self, name: str) -> "_Parameter":
        return self if name == "id" else _Parameter(f"{{{name}}}")


@cache
def addresses() -> dict[str, list[str]]:
    """Each event is asked for its subject twice: with its optional fields, and without."""
    found: dict[str, list[str]] = {}
    for kind in EVENTS:
        every: Json = {name: _Parameter(f"{{{name}}}") for name in kind.model_fields}
        every["run_id"] = run_id("{execution}", _SLOT)
        required = {name: every[name] for name, field in kind.model_fields.items() if field.is_required()}
        for subject in dict.fromkeys(subjects.of(kind.model_construct(**fields)) for fields in (required, every)):
            address = subject.replace(str(_SLOT), "{slot}")
            found.setdefault(address, []).append(kind.__name__)
    return found
