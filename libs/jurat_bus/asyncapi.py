"""Builds the AsyncAPI 3 document from the events and their subjects."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from inspect import cleandoc
from typing import Any, get_args

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from jurat_bus import subjects
from jurat_bus.envelope import INLINE_BYTES
from jurat_domain.events import EVENTS, Event
from jurat_domain.exchange.inbox import InboxEvent, OfferedRun
from jurat_domain.scenario_pages import INLINE_SCENARIOS

Json = dict[str, Any]

_DESCRIPTION = (
    "What Jurat takes and tells on NATS. The addresses are those of the default project, and of a login that is "
    "limited to one project. Otherwise `project.NAME` follows their second token: `jurat.events.project.support.>`."
)
_CLOUD_EVENT = "application/cloudevents+json"


def document() -> Json:
    published = [get_args(tagged)[0] for tagged in get_args(get_args(InboxEvent)[0])]
    schemas = _schemas(published, GenerateJsonSchema) | _schemas([*EVENTS, OfferedRun], _EventSchemaGenerator)
    messages = {kind.__name__: _inbox_message(kind) for kind in published}
    messages |= {kind.__name__: _event_message(kind) for kind in EVENTS}
    messages["Take"] = {"description": "The body is ignored."}
    messages["Offer"] = {
        "description": "Null if no run comes within about a second.",
        "payload": {"oneOf": [_ref("components/schemas/OfferedRun"), {"type": "null"}]},
    }
    endings = [kind.__name__ for kind in published if "run_id" in kind.model_fields["data"].annotation.model_fields]
    channels = {
        "inbox": _channel(subjects.inbox("{sender}"), [kind.__name__ for kind in published]),
        "agent_inbox": _channel(subjects.agent_inbox("{agent}"), endings),
        "deployer_inbox": _channel(subjects.deployer_inbox("{sender}"), ["PublishedDeployment"]),
        "take": _channel(subjects.take("{agent}"), ["Take"]),
    }
    operations = {name: _operation("receive", name) for name in channels}
    channels["offer"] = _channel(None, ["Offer"])
    operations["take"]["reply"] = {"channel": _ref("channels/offer")}
    kinds_by_address: dict[str, list[str]] = {}
    for kind in EVENTS:
        for address in subjects.addresses(kind):
            kinds_by_address.setdefault(address, []).append(kind.__name__)
    for address, kinds in kinds_by_address.items():
        name = re.sub(r"\.\{\w+\}", "", address).removeprefix(f"{subjects.EVENTS}.").replace(".", "_")
        name = name if name not in channels else f"{name}_{kinds[0]}"
        channels[name], operations[name] = _channel(address, kinds), _operation("send", name)
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Jurat", "version": version("jurat"), "description": _DESCRIPTION},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages, "schemas": schemas},
    }


class _EventSchemaGenerator(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        """Allow unknown fields, since a later release may add some."""
        return {k: v for k, v in super().model_schema(schema).items() if (k, v) != ("additionalProperties", False)}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        """Leave out the discriminator, which AsyncAPI does not allow."""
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


def _inbox_message(kind: Any) -> Json:
    (name,) = get_args(kind.model_fields["type"].annotation)
    return {"name": name, "contentType": _CLOUD_EVENT, "payload": _ref(f"components/schemas/{kind.__name__}")}


def _event_message(kind: type[Event]) -> Json:
    head = {
        "specversion": {"const": "1.0"},
        "id": {"type": "string"},
        "source": {"const": "jurat"},
        "type": {"const": kind.type_name()},
        "time": {"type": "string", "format": "date-time"},
        "datacontenttype": {"const": "application/json"},
        "data": {"type": "object"},
    }
    references = {
        "dataref": f"Set if the data is over {INLINE_BYTES // 1024} KiB. Its large fields are then left out.",
        "scenariopages": f"Set if there are over {INLINE_SCENARIOS} scenarios. Their list is then empty.",
    }
    payload = {
        "type": "object",
        "required": list(head),
        "properties": head
        | {"project": {"type": "string", "description": "Absent from the events of release 0.1.0."}}
        | {name: {"type": "string", "description": text} for name, text in references.items()},
        "if": {"not": {"anyOf": [{"required": [name]} for name in references]}},
        "then": {"properties": {"data": _ref(f"components/schemas/{kind.__name__}")}},
    }
    described = {"description": cleandoc(kind.__doc__)} if kind.__doc__ else {}
    return {"name": kind.type_name(), "contentType": _CLOUD_EVENT, "payload": payload} | described


def _channel(address: str | None, messages: list[str]) -> Json:
    return {
        "address": address,
        "parameters": {name: {} for name in re.findall(r"\{(\w+)\}", address or "")},
        "messages": {name: _ref(f"components/messages/{name}") for name in messages},
    }


def _operation(action: str, channel: str) -> Json:
    return {"action": action, "channel": _ref(f"channels/{channel}")}
