"""Reads Langfuse's exports: a trace with its observations, a session with its traces, or rows of either."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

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
from jurat_formats.transcripts.reading import Leftover, Reading
from jurat_formats.transcripts.steps import call
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.tokens import usage_of
from jurat_formats.transcripts.traces.span import Kind, Span, read_messages
from jurat_formats.transcripts.traces.timeline import runs_of

_KINDS: dict[str, Kind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    "RETRIEVER": "retriever",
    **dict.fromkeys(("SPAN", "EVENT", "CHAIN", "GUARDRAIL", "EVALUATOR", "EMBEDDING"), "other"),
}
_SKIPPED = names(
    "name level status_message metadata tags release environment scores comments corrections meta html_path users "
    "model_parameters usage usage_details provided_usage_details cost_details provided_cost_details unit depth "
    "prompt_name trace_name trace_tags time_to_first_token input_price output_price total_price input_usage "
    "output_usage total_usage usage_pricing_tier_name tool_definitions tool_calls tool_call_names"
)
_HOLDERS = ("data", "traces")


def recognises(entry: Entry) -> bool:
    if _is_trace(entry) or _is_observation(entry):
        return True
    held = first(entry, *_HOLDERS)
    return bool(held) and any(map(recognises, mappings(held)[:1]))


def _is_observation(entry: Entry) -> bool:
    return label(entry.get("type")) in _KINDS and first(entry, "startTime", "start_time") is not None


def _is_trace(entry: Entry) -> bool:
    trace = mapping(entry.get("trace")) or entry
    observations = entry.get("observations") or trace.get("observations")
    if observations and any(label(each.get("type")) in _KINDS for each in mappings(observations)):
        return True
    has_identity = "id" in trace and "timestamp" in trace
    return has_identity and not trace.keys().isdisjoint(("projectId", "htmlPath", "bookmarked", "observations"))


def read(entries: list[Entry]) -> list[Reading]:
    positions = count(1)
    return runs_of([span for entry in entries for span in _spans_in(entry, positions)])


def _spans_in(entry: Entry, positions: Iterator[int]) -> Iterator[Span]:
    if _is_observation(entry):
        yield _observation(entry, take_text(entry, "traceId", "trace_id"))
    elif _is_trace(entry):
        yield from _trace_spans(entry, next(positions))
    else:
        for each in filter(recognises, mappings(first(entry, *_HOLDERS))):
            yield from _spans_in(each, positions)
    skip(entry, _SKIPPED)


def _trace_spans(entry: Entry, position: int) -> list[Span]:
    trace = mapping(entry.get("trace")) or entry
    observations = [each for holder in (entry, trace) for each in _take_observations(holder)]
    name = take_text(trace, "id") or f"trace {position}"
    spans = [_observation(each, name) for each in observations]
    root = Span(name, "trace", "", "", "other", 0, max((span.end for span in spans), default=0) + 1)
    root.given, root.returned = take(trace, "input"), take(trace, "output")
    skip(trace, _SKIPPED)
    root.rest = leftovers(trace)
    if root.returned is not None:
        for span in spans:
            span.parent = span.parent or root.id
    return [root, *spans]


def _take_observations(holder: Entry) -> list[Entry]:
    """Remove and return the observations. Bare ids, as in a table export, move to `observation_ids`."""
    held = listed(take(holder, "observations") or [])
    holder["observation_ids"] = [each for each in held if not isinstance(each, dict)]
    return mappings(held)


def _observation(fields: Entry, trace: str) -> Span:
    start, kind = _nanoseconds(take(fields, "startTime", "start_time")), take_text(fields, "type")
    span = Span(
        trace=trace,
        id=take_text(fields, "id"),
        parent=take_text(fields, "parentObservationId", "parent_observation_id"),
        name=take_text(fields, "name"),
        kind=_KINDS.get(kind, "other"),
        start=start,
        end=max(start, _nanoseconds(take(fields, "endTime", "end_time"))),
    )
    if fields.get("level") == "ERROR":
        span.error = take_text(fields, "statusMessage", "status_message")
    given, returned = take(fields, "input"), take(fields, "output")
    metadata = mapping(fields.get("metadata"))
    if span.kind == "model":
        span.history = [] if given is None else read_messages(given, "input")
        span.output = None if returned is None else read_messages(returned, "output")
        if stop := take_stop_fault(metadata):
            span.output = [*(span.output or []), *stop]
        cost = first(fields, "totalCost", "total_cost", "calculatedTotalCost") or None
        span.usage = usage_of(first(fields, "usageDetails", "usage_details", "usage"), cost)
    elif kind not in ("EVALUATOR", "EMBEDDING"):
        span.given, span.returned = given, returned
    if span.kind == "tool":
        span.call = call(None, span.name, given)
    skip(fields, _SKIPPED)
    span.rest = leftovers(fields)
    if span.kind == "other" and (tool := take_text(metadata, "tool", "tool_name", "toolName")):
        span.rest.append(Leftover(tool, "tool"))
    return span


def _nanoseconds(time: object) -> int:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(label(time))
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6) * 1000
    return 0
