"""Collects a reply, whole or event by event, and raises if it is an error."""

from typing import Any

from jurat_domain.agents.http import HttpAgent
from jurat_domain.record import Transcript
from jurat_domain.replies import reported_fault
from jurat_domain.text import parse_json
from jurat_formats.transcripts import read_value, streams
from jurat_formats.transcripts.fields import label, mapping
from jurat_formats.transcripts.formats import is_known
from jurat_formats.transcripts.reading import ended_by_done, transcript_of
from jurat_llm.models import Models
from jurat_runner.attempt import Ended
from jurat_runner.drivers.http.answers import Event, follow, read_stream, read_whole
from jurat_runner.endpoints import BUSY
from jurat_runner.reported_costs import priced, usage_by_model

_ERROR_SAMPLE_CHARS = 100_000
"""Longer than error messages show, so that secrets are masked before being cut."""


class Reply:
    def __init__(self, agent: HttpAgent) -> None:
        self.done = False
        self.size = 0
        self._path = agent.answer
        self._must_be_chat = agent.body is None and not agent.answer
        self._events: list[Event] = []
        self._has_answer = False
        self._last = ""

    def add(self, data: str, *, name: str = "", is_json: bool = False) -> None:
        """Take the whole body, or one event of a stream."""
        self.size += len(data)
        self._last = data[:_ERROR_SAMPLE_CHARS]
        try:
            value = parse_json(data)
        except ValueError:
            if name != "error" and (is_json or self._path or self._must_be_chat):
                raise Ended("failed", f"the reply is not JSON: {self._last}") from None
            value = data
        answer = follow(value, self._path).value if self._path else None
        if name == "error" or (_is_error(value) and not answer):
            error = mapping(mapping(value).get("error") or value)
            is_busy = any(label(error.get(key)) in map(str, BUSY) for key in ("code", "status"))
            fault = reported_fault(self._last)
            raise Ended("error" if is_busy else fault.status, fault.message)
        if not self._has_answer:
            self._has_answer = answer is not None or (streams.recognises(mapping(value)) and bool(self._events))
            self._has_answer |= not self._path and (not self._must_be_chat or is_known(value))
        self._events.append(Event(name, value if isinstance(value, (dict, list)) or is_json else data))

    def priced_transcript(self, models: Models) -> Transcript:
        by_model = usage_by_model([event.value for event in self._events])
        return priced(self.transcript(), by_model, models)

    def transcript(self) -> Transcript:
        """Call only once: parsing mutates the events."""
        if len(self._events) != 1:
            items = read_stream(self._events, self._path)
        elif self._path:
            items = read_whole(self._events[0].value, self._path)
        else:
            items = read_value(self._events[0].value)
        return transcript_of(ended_by_done(items) if self.done else items)

    def require_answer(self) -> None:
        if self._path and not self._has_answer:
            raise Ended("failed", f"the reply has nothing at '{self._path}': {self._last}")
        if self._must_be_chat and not self._has_answer:
            raise Ended("failed", f"the reply holds no chat message; `answer` can give a path to one: {self._last}")


def _is_error(value: Any) -> bool:
    entry = mapping(value)
    if not entry.get("error") and "error" not in (entry.get("type"), entry.get("event"), entry.get("object")):
        return False
    return "tool" not in label(entry.get("type")) + label(entry.get("role"))
