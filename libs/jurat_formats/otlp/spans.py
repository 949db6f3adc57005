"""Turns the spans of a request into those that a monitor keeps."""

from collections.abc import Iterable
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, SpanFlags
from pydantic_core import to_json

from jurat_domain.limits import MAX_TAG_LENGTH
from jurat_domain.monitoring.monitor import Monitor
from jurat_domain.monitoring.traces import ReceivedSpan
from jurat_domain.text import as_text
from jurat_formats.transcripts.traces.attributes import kind_of

Attributes = dict[str, Any]

_USERS = ("user.id", "enduser.id", "langfuse.user.id", "traceloop.association.properties.user_id")
_SESSIONS = (
    "session.id",
    "gen_ai.conversation.id",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
)
_TAGGED = dict.fromkeys(_USERS, "user") | dict.fromkeys(_SESSIONS, "session")


def attributes_of(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs}


def _value(typed: AnyValue) -> Any:
    match kind := typed.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in typed.array_value.values]
        case "kvlist_value":
            return attributes_of(typed.kvlist_value.values)
        case "bytes_value":
            return typed.bytes_value.decode(errors="replace")
    return getattr(typed, kind) if kind else None


def has_valid_ids(span: Span) -> bool:
    lengths_fit = (len(span.trace_id), len(span.span_id)) == (16, 8) and len(span.parent_span_id) in (0, 8)
    return lengths_fit and any(span.trace_id) and any(span.span_id)


def is_tool_call(span: Span) -> bool:
    return kind_of(attributes_of(span.attributes)) == "tool"


def received(span: Span, resource: Attributes, monitor: Monitor, is_of_agent: bool, is_stray: bool) -> ReceivedSpan:
    """`is_stray` says that the other spans of its service are not kept, so its parent may never come."""
    attributes = attributes_of(span.attributes)
    parent = span.parent_span_id.hex() if any(span.parent_span_id) else ""
    fields = {
        "traceId": span.trace_id.hex(),
        "spanId": span.span_id.hex(),
        "parentSpanId": parent,
        "name": span.name,
        "startTimeUnixNano": str(span.start_time_unix_nano),
        "endTimeUnixNano": str(span.end_time_unix_nano),
        "status": {"code": span.status.code, "message": span.status.message},
        "attributes": attributes,
        "events": [_event(event) for event in span.events],
        "droppedAttributesCount": span.dropped_attributes_count,
        "droppedEventsCount": span.dropped_events_count,
    }
    has_remote_parent = span.flags & SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
    is_called = bool(has_remote_parent) or span.kind in (Span.SPAN_KIND_SERVER, Span.SPAN_KIND_CONSUMER)
    revision = resource.get("service.version") if is_of_agent else None
    return ReceivedSpan(
        trace=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent=parent,
        name=span.name[:500],
        seconds=(span.end_time_unix_nano - span.start_time_unix_nano) / 1e9 if span.start_time_unix_nano else 0,
        is_entry=not parent or is_called or is_stray,
        is_of_agent=is_of_agent,
        revision=None if revision in (None, "") else as_text(revision)[:500],
        tags=_tags(resource | attributes, monitor),
        source=to_json(fields, inf_nan_mode="strings").decode(),
    )


def _event(event: Span.Event) -> dict[str, Any]:
    attributes = attributes_of(event.attributes)
    return {"name": event.name, "attributes": attributes, "droppedAttributesCount": event.dropped_attributes_count}


def _tags(attributes: Attributes, monitor: Monitor) -> list[str]:
    labels = _TAGGED | {name: name for name in monitor.tags} if monitor.tags else _TAGGED
    values = ((labels[name], attributes[name]) for name in attributes.keys() & labels.keys())
    tags = (f"{label}:{as_text(value)}" for label, value in values if value not in (None, ""))
    return [tag.strip() for tag in tags if tag.isprintable() and len(tag) <= MAX_TAG_LENGTH]
