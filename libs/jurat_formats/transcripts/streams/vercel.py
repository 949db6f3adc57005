"""Reads the Vercel AI SDK's streams: UI messages, `fullStream`, and the older data stream (`0:"Hi"`)."""

import json
import re
from collections.abc import Iterator

from jurat_domain.replies import Fault, reported_fault
from jurat_formats.transcripts.fields import Entry, label, names, skip, take, take_all, take_text
from jurat_formats.transcripts.steps import text_of
from jurat_formats.transcripts.streams.base import Parts, Stream
from jurat_formats.transcripts.values import decoded

_TEXTS = ("text-start", "text-delta", "text-end", "reasoning-start", "reasoning-delta", "reasoning-end")
_CALL_STARTS = (
    "tool-input-start",
    "tool-call-streaming-start",
    "tool-input-available",
    "tool-call",
    "tool-input-error",
)
_CALL_DELTAS = ("tool-input-delta", "tool-call-delta", "tool-input-end")
_RESULTS = ("tool-output-available", "tool-output-error", "tool-output-denied", "tool-result", "tool-error")
_STEP_STARTS = ("start-step", "step-start")
_STEP_ENDS = ("finish-step", "step-finish")
_PARTS = ("source-url", "source-document", "tool-approval-request")
_KINDS = {*_TEXTS, *_CALL_STARTS, *_CALL_DELTAS, *_RESULTS, *_STEP_ENDS, *_PARTS, *_STEP_STARTS}
_SKIPPED = names(
    "type request response warnings performance raw_finish_reason provider_metadata experimental_provider_metadata "
    "message_metadata usage total_usage stopped_by logprobs"
)
# Other streams use these types too, so accept such an event only if it has no fields but these.
_SHAPES = {
    "start": _SKIPPED | {"messageId"},
    "finish": _SKIPPED,
    "abort": {"type", "reason"},
    "error": {"type", "errorText"},
    "reasoning": {"type", "textDelta"},
}
_CODED_LINE = re.compile(r'^([0-9a-k]):(["\[{].*)$', re.MULTILINE)
_CODES = {
    "0": ("text-delta", "delta"),
    "g": ("reasoning-delta", "delta"),
    "3": ("error", "errorText"),
    "9": ("tool-call", ""),
    "a": ("tool-result", ""),
    "b": ("tool-input-start", ""),
    "c": ("tool-input-delta", ""),
    "d": ("finish", ""),
    "e": ("finish-step", ""),
    "f": ("start-step", ""),
    "h": ("source-url", ""),
}


def data_stream_as_json_lines(text: str) -> str:
    """Rewrite lines such as `0:"Hi"` as JSON events, if the text starts with such a line."""
    return _CODED_LINE.sub(_as_event, text) if _CODED_LINE.match(text.lstrip()) else text


def _as_event(line: re.Match[str]) -> str:
    value = decoded(line[2])
    if value == line[2]:
        return line[0]
    kind, field = _CODES.get(line[1], ("data-part", "data"))
    fields = value if isinstance(value, dict) and not field else {field or "value": value}
    skip(fields, ("isContinued",))
    return json.dumps(fields | {"type": kind}, ensure_ascii=False)


class VercelStream(Stream):
    def __init__(self) -> None:
        self._parts = Parts()
        self._ending: Entry = {}
        self._faults: list[Fault] = []
        self._step = 0

    @staticmethod
    def recognises(event: Entry) -> bool:
        kind = label(event.get("type"))
        if kind in _KINDS or (kind == "finish" and "finishReason" in event):
            return True
        if kind.startswith("data-"):
            return "data" in event
        return kind in _SHAPES and event.keys() <= _SHAPES[kind]

    def add(self, event: Entry) -> None:
        kind = event["type"]
        if not kind.startswith("data-"):
            self.finished = kind in ("finish", "tool-call", *_RESULTS)
        # An app that writes its own stream often sends no `finish`, but it does close each text that it opens.
        if kind in ("text-start", "text-end"):
            self.owes_end = kind == "text-start"
        if kind in _TEXTS or kind == "reasoning":
            self._add_text(event, kind.partition("-")[0])
        elif kind in _CALL_STARTS or kind in _CALL_DELTAS:
            self._add_call(event, kind)
        elif kind in _RESULTS:
            self._add_result(event, failed=kind.endswith(("error", "denied")))
        elif kind in _STEP_STARTS:
            self._parts.begin(None, type="step-start")
        elif kind in _PARTS:
            self._parts.begin(None, **take_all(event))
        elif kind == "finish" or kind in _STEP_ENDS:
            self._step += 1
            ending = {"finishReason": take(event, "finishReason"), "usage": take(event, "totalUsage", "usage")}
            self._ending.update({key: value for key, value in ending.items() if value})
        elif kind in ("error", "abort"):
            self._faults.append(reported_fault(text_of(take(event, "errorText", "reason")) or kind))
        skip(event, _SKIPPED)

    def _add_text(self, event: Entry, kind: str) -> None:
        key = (kind, self._step, take_text(event, "id"))
        self._parts.get_or_begin(key, type=kind).pieces["text"].append(take_text(event, "delta", "text", "textDelta"))

    def _add_call(self, event: Entry, kind: str) -> None:
        call_id = take_text(event, "toolCallId", "id")
        call = self._parts.get_or_begin(call_id, type="tool-call", toolCallId=call_id)
        if kind in _CALL_DELTAS:
            call.pieces["input"].append(take_text(event, "inputTextDelta", "argsTextDelta", "delta"))
            return
        if (arguments := take(event, "input", "args")) is not None:
            call.pieces.clear()
            call.fields["input"] = arguments
            self._parts.close(call_id)
        call.fields.update({key: value for key, value in take_all(event).items() if key != "type"})

    def _add_result(self, event: Entry, failed: bool) -> None:
        if event.get("preliminary"):
            event.clear()
            return
        self._step += 1
        self._parts.begin(None, **take_all(event) | {"type": "tool-error" if failed else "tool-result"})

    def replies(self) -> Iterator[Entry | Fault]:
        yield {"role": "assistant", "content": self._parts.whole(), **self._ending}
        yield from self._faults
