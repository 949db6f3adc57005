"""Reads OpenTelemetry spans from OTLP JSON."""

from collections.abc import Iterator
from typing import Any

from jurat_formats.transcripts.fields import (
    Entry,
    first,
    label,
    listed,
    mapping,
    mappings,
    names,
    skip,
    take,
    take_text,
)
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.reading import Reading
from jurat_formats.transcripts.traces.attributes import kind_of, read_attributes
from jurat_formats.transcripts.traces.losses import dropped
from jurat_formats.transcripts.traces.span import Span
from jurat_formats.transcripts.traces.timeline import runs_of

_BATCH_KEYS = {"resource", "scopeSpans", "instrumentationLibrarySpans"}
_SKIPPED = names(
    "resource scope instrumentation_library schema_url kind flags trace_state links dropped_attributes_count "
    "dropped_events_count dropped_links_count"
)


def recognises(entry: Entry) -> bool:
    if "resourceSpans" in entry or "resource_spans" in entry:
        return True
    return "batches" in entry and any(_BATCH_KEYS & batch.keys() for batch in mappings(entry["batches"]))


def read(entries: list[Entry]) -> list[Reading]:
    return runs_of([span for entry in entries for span in _spans_in(entry)])


def _spans_in(export: Entry) -> Iterator[Span]:
    for resource in mappings(first(export, "resourceSpans", "resource_spans", "batches")):
        skip(resource, _SKIPPED)
        for scope in mappings(first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")):
            skip(scope, _SKIPPED)
            yield from map(_span, mappings(scope.get("spans")))


def _span(fields: Entry) -> Span:
    attributes: Entry = {}
    events = mappings(take(fields, "events"))
    for position, holder in enumerate((*events, fields)):
        own = _pairs(take(holder, "attributes"))
        # Keep an earlier event's value of the same key under another name.
        attributes |= {f"{key} {position}": attributes[key] for key in attributes.keys() & own.keys()} | own
    start = _nanoseconds(take(fields, "startTimeUnixNano", "start_time_unix_nano"))
    span = Span(
        trace=take_text(fields, "traceId", "trace_id"),
        id=take_text(fields, "spanId", "span_id"),
        parent=take_text(fields, "parentSpanId", "parent_span_id"),
        name=take_text(fields, "name"),
        kind=kind_of(attributes),
        start=start,
        end=max(start, _nanoseconds(take(fields, "endTimeUnixNano", "end_time_unix_nano"))),
    )
    status = mapping(take(fields, "status"))
    code = status.get("code")
    raised = span.kind == "tool" and "exception.message" in attributes and code not in (1, "STATUS_CODE_OK")
    if code in (2, "STATUS_CODE_ERROR") or "error.type" in attributes or raised:
        span.error = label(status.get("message") or first(attributes, "exception.message", "error.type"))
    span.losses = dropped(span, fields, events)
    read_attributes(span, attributes)
    skip(fields, _SKIPPED)
    span.rest += leftovers(fields)
    return span


def _nanoseconds(value: object) -> int:
    digits = label(int(value) if isinstance(value, float) else value)
    return int(digits) if digits.isdecimal() and len(digits) < 30 else 0


def _pairs(pairs: object) -> Entry:
    """Turn `[{"key": k, "value": v}]` into `{k: v}`. A malformed pair is kept as "attribute <position>"."""
    if isinstance(pairs, dict):
        return pairs
    found: Entry = {}
    for position, pair in enumerate(listed(pairs) if pairs else []):
        if isinstance(pair, dict) and isinstance(pair.get("key"), str) and pair.keys() <= {"key", "value"}:
            found[pair["key"]] = _value(pair.get("value"))
        else:
            found[f"attribute {position}"] = pair
    return found


def _value(typed: object) -> Any:
    """Unwrap a typed value, such as `{"stringValue": "a"}`."""
    if not isinstance(typed, dict):
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    if kind in ("arrayValue", "array_value"):
        return [_value(item) for item in mappings(mapping(value).get("values"))]
    return _pairs(mapping(value).get("values")) if kind in ("kvlistValue", "kvlist_value") else value


def has_content(export: Entry) -> bool:
    """Whether any span is more than infrastructure, such as a database query that went well."""
    for span in _spans_in(export):
        if span.kind != "other" or span.rest or (span.error, span.given, span.returned) != (None, None, None):
            return True
    return False


def error_of(export: Entry) -> str | None:
    """Return the error of the first span that failed. It is empty if the span gives no message."""
    return next((span.error for span in _spans_in(export) if span.error is not None), None)
