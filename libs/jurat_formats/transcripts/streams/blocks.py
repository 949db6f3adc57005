"""Reads streams of numbered content blocks: Anthropic's Messages and Bedrock's ConverseStream."""

from collections.abc import Iterator
from typing import NamedTuple

from jurat_domain.replies import Fault, reported_fault
from jurat_formats.transcripts.fields import Entry, label, mapping, skip, take, take_all, take_text
from jurat_formats.transcripts.steps import text_of
from jurat_formats.transcripts.stops import GUARDRAIL_KEY
from jurat_formats.transcripts.streams.base import Parts, Stream

_ANTHROPIC_EVENTS = (
    *("message_start", "message_delta", "message_stop", "ping"),
    *("content_block_start", "content_block_delta", "content_block_stop"),
)
# (key in the delta, block field to append to, block type)
_DELTAS = (("text", "text", "text"), ("thinking", "thinking", "thinking"), ("partial_json", "input", "tool_use"))
_BEDROCK_EVENTS = {"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"}


class _Message(NamedTuple):
    fields: Entry
    parts: Parts


class _BlockStream(Stream):
    def __init__(self) -> None:
        self._messages: list[_Message] = []
        self._faults: list[Fault] = []

    def _begin(self, fields: Entry) -> None:
        self._messages.append(_Message({"role": "assistant"} | fields, Parts()))
        self.finished = False

    @property
    def _current(self) -> _Message:
        if not self._messages:
            self._begin({})
        return self._messages[-1]

    def replies(self) -> Iterator[Entry | Fault]:
        for fields, parts in self._messages:
            yield fields | {"content": parts.whole() or fields.get("content")}
        yield from self._faults


class AnthropicStream(_BlockStream):
    @staticmethod
    def recognises(event: Entry) -> bool:
        return event.get("type") in _ANTHROPIC_EVENTS and (event["type"] != "ping" or len(event) == 1)

    def add(self, event: Entry) -> None:
        kind, index, delta = event.pop("type"), label(event.pop("index", None)), mapping(event.get("delta"))
        if kind == "message_start":
            self.owes_end = True
            self._begin(take_all(mapping(event.get("message"))))
        elif kind == "content_block_start":
            self._current.parts.begin(index, **take_all(mapping(event.get("content_block"))))
        elif kind == "content_block_delta":
            self._add_delta(index, delta)
        elif kind == "message_delta":
            fields = self._current.fields
            fields["usage"] = mapping(fields.get("usage")) | mapping(take(event, "usage"))
            fields.update(take_all(delta))
        if GUARDRAIL_KEY in event:
            self._current.fields[GUARDRAIL_KEY] = event.pop(GUARDRAIL_KEY)
        self.finished |= kind in ("message_delta", "message_stop")

    def _add_delta(self, index: str, delta: Entry) -> None:
        skip(delta, ("type", "signature"))
        for key, field, kind in _DELTAS:
            if piece := take_text(delta, key):
                self._current.parts.get_or_begin(index, type=kind).pieces[field].append(piece)
        if citation := take(delta, "citation"):
            self._current.parts.get_or_begin(index, type="text").fields.setdefault("citations", []).append(citation)


class BedrockStream(_BlockStream):
    @staticmethod
    def recognises(event: Entry) -> bool:
        if not _BEDROCK_EVENTS.isdisjoint(event):
            return True
        key = next(iter(event)) if len(event) == 1 else ""
        return key.endswith("Exception") or (key == "metadata" and "metrics" in mapping(event[key]))

    def add(self, event: Entry) -> None:
        for kind, value in event.items():
            fields = mapping(value)
            index = label(fields.pop("contentBlockIndex", None))
            if kind == "messageStart":
                self.owes_end = True
                self._begin(take_all(fields))
            elif kind == "contentBlockStart" and (used := mapping(mapping(fields.get("start")).get("toolUse"))):
                self._current.parts.begin(index, **take_all(used) | {"type": "tool_use"})
            elif kind == "contentBlockDelta":
                self._add_delta(index, mapping(fields.get("delta")))
            elif kind in ("messageStop", "metadata"):
                skip(fields, ("metrics", "trace", "performanceConfig", "serviceTier"))
                self._current.fields.update(take_all(fields))
                self.finished |= kind == "messageStop"
            elif kind.endswith("Exception"):
                self._faults.append(reported_fault(f"{kind}: {text_of(take_all(fields))}"))

    def _add_delta(self, index: str, delta: Entry) -> None:
        thought = mapping(delta.get("reasoningContent"))
        skip(thought, ("signature", "redactedContent"))
        places = ((delta, "text", "text"), (thought, "text", "reasoning"), (delta.get("toolUse"), "input", "tool_use"))
        for holder, field, kind in places:
            if piece := take_text(mapping(holder), field):
                self._current.parts.get_or_begin(index, type=kind).pieces[field].append(piece)
