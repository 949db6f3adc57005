"""Finds what instrumentation hid, dropped or cut from a span, so that the rest is not taken for the whole."""

import re

from pydantic_core import from_json

from jurat_domain.text import shorten
from jurat_formats.transcripts.fields import Entry, first, mappings
from jurat_formats.transcripts.reading import Items, unreadable
from jurat_formats.transcripts.tokens import amount
from jurat_formats.transcripts.traces.span import Span

_REDACTED = "__REDACTED__"
_NOT_WORDS = re.compile(r"embedding\.|image\.url\Z")
# OpenLLMetry adds an empty event for each chunk, so every long streamed reply passes the limit on events.
_CHUNK_EVENTS = ("gen_ai.content.completion.chunk", "llm.content.completion.chunk")
_JSON_START = re.compile(r'\[*\s*\{\s*"')
_USUAL_LIMITS = {100, 128, 200, 256, 500, 512, 4095, *range(1000, 100_001, 1000), *range(1024, 131_073, 1024)}
_ENDINGS = tuple(".!?\"')]}>`*\n。！？")


def lost(span: Span, why: str) -> Items:
    return [unreadable(f"all of the span '{shorten(span.name, 80)}': {why}")]


def dropped(span: Span, fields: Entry, events: list[Entry]) -> Items:
    """Return a fault if the sender says that it dropped attributes or events of the span."""
    if any(amount(first(each, "droppedAttributesCount", "dropped_attributes_count")) for each in (fields, *events)):
        return lost(span, "its sender dropped attributes. Raise OTEL_ATTRIBUTE_COUNT_LIMIT")
    has_only_chunks = bool(events) and all(event.get("name") in _CHUNK_EVENTS for event in events)
    if amount(first(fields, "droppedEventsCount", "dropped_events_count")) and not has_only_chunks:
        return lost(span, "its sender dropped events. Raise OTEL_SPAN_EVENT_COUNT_LIMIT")
    return []


def redacted(span: Span, texts: dict[str, str]) -> Items:
    """Return a fault if OpenInference put its placeholder in the place of content."""
    for key, text in texts.items():
        if text == _REDACTED and not _NOT_WORDS.search(key):
            return lost(span, f"{key} is hidden. Unset the OPENINFERENCE_HIDE_ variables")
    return []


def lacks_text(messages: object) -> bool:
    """Whether a text part has only its type, as Pydantic AI sends it with `include_content=False`."""
    return any(part == {"type": "text"} for message in mappings(messages) for part in mappings(message.get("parts")))


def is_cut_json(value: object) -> bool:
    """Whether a value is the beginning of a JSON object, or of a list of them."""
    if not (isinstance(value, str) and _JSON_START.match(value)):
        return False
    try:
        from_json(value)
    except ValueError as error:
        return str(error).startswith("EOF")
    return False


def cut_by_limit(spans: list[Span]) -> Items:
    """Return a fault if a limit on the length of attributes cut a text that the record is made from.

    Nothing marks such a cut. But no text is longer than the limit, so only the trace's longest texts can show it:
    as JSON that does not end, or by stopping mid-sentence at a length that people choose as a limit.
    """
    candidates = [(span, text) for span in spans for text in span.longest]
    limit = max((len(text.value) for _, text in candidates), default=0)
    longest = [(span, text) for span, text in candidates if len(text.value) == limit]
    in_record = [(span, text) for span, text in longest if text.is_read]
    if not in_record or not any(_looks_cut(text.value) for _, text in longest):
        return []
    span, text = in_record[0]
    return lost(span, f"{text.key} is cut at {limit:,} characters. Unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")


def _looks_cut(text: str) -> bool:
    return is_cut_json(text) or (len(text) in _USUAL_LIMITS and not text.endswith(_ENDINGS))
