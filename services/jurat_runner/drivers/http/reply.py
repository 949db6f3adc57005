"""Finding what the agent did in a reply, whole or event by event."""

import json
import re
from io import StringIO
from typing import Any

from jurat_domain.agents.http import HttpAgent
from jurat_domain.record import Record, Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json
from jurat_domain.usage import Usage
from jurat_formats.transcripts import openai_chat, read_transcript
from jurat_formats.transcripts.fields import mapping, mappings
from jurat_formats.transcripts.steps import said
from jurat_formats.transcripts.tokens import usage_of
from jurat_runner.attempt import Ended
from jurat_runner.drivers.http.stream import ChatStream
from jurat_runner.endpoints import BUSY

_SAMPLE = 100_000
"""Far more than a message shows, so that a secret is masked before it is cut."""


def _at(value: Any, path: str) -> Any:
    for key in re.findall(r"[^.\[\]]+", path.removeprefix("$.")):
        if isinstance(value, list) and re.fullmatch(r"-?\d+", key):
            value = value[int(key)] if -len(value) <= int(key) < len(value) else None
        else:
            value = mapping(value).get(key)
    return value


class Reply:
    def __init__(self, agent: HttpAgent) -> None:
        self.done = False
        self._path, self._must_be_chat = agent.answer, agent.body is None and not agent.answer
        self._text, self._values, self._chat = StringIO(), StringIO(), ChatStream()
        self._usage, self._found, self._last = Usage(), False, ""

    def add(self, data: str, *, is_json: bool = False, is_error: bool = False) -> None:
        """The whole body, or one event of a stream."""
        self._last = data[:_SAMPLE]
        try:
            value = parse_json(data)
        except ValueError:
            if not is_error and (is_json or self._path or self._must_be_chat):
                raise Ended("failed", f"the reply is not JSON: {self._last}") from None
            value = data
        entry = mapping(value)
        answer = _at(value, self._path) if self._path else None
        if is_error or (entry.get("error") and not answer):
            error = mapping(entry.get("error")) or entry
            marks = [str(error.get(key)) for key in ("code", "status", "type")]
            busy = any(mark in map(str, BUSY) or "rate_limit" in mark or "overloaded" in mark for mark in marks)
            raise Ended("error" if busy else "failed", f"the agent reports an error: {self._last}")
        if entry.get("usage"):
            self._usage = usage_of(entry["usage"])
        choices = mappings(entry.get("choices"))
        if self._path:
            self._keep(answer)
        elif choices and "delta" in choices[0]:
            self._chat.add(choices[0])
        elif entry.get("choices") != []:
            self._keep(value if isinstance(value, dict | list) or is_json else data)

    def _keep(self, answer: object) -> None:
        self._found |= answer is not None
        if isinstance(answer, str):
            self._text.write(answer)
        elif answer is not None:
            self._values.write(json.dumps(answer, ensure_ascii=False) + "\n")

    def transcript(self) -> Transcript:
        """Text is never read as a transcript: what an agent says cannot pass for what it did."""
        record: Record = [step for message in self._chat.messages() for step in openai_chat.steps(message)]
        text, usage = self._text.getvalue(), self._usage
        if values := self._values.getvalue():
            try:
                read = read_transcript(values)
                record, usage = record + read.record, read.usage if read.usage.tokens else usage
            except Refusal:
                text = text or ("" if record or self._must_be_chat else values.strip())
        return Transcript(record=record + said("message", text), usage=usage)

    def check(self, transcript: Transcript) -> None:
        """Once the reply has ended."""
        if self._chat.messages():
            if not (self.done or self._chat.finished):
                raise Ended("error", "the stream ended before the answer did")
        elif self._path and not self._found:
            raise Ended("failed", f"the reply has nothing at '{self._path}': {self._last}")
        elif self._must_be_chat and not (transcript.record or self._chat.finished):
            raise Ended("failed", f"the reply holds no chat message; `answer` can give a path to one: {self._last}")
