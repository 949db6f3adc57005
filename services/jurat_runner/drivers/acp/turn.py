"""Builds a record from one turn's session updates."""

from typing import Any, Literal, NamedTuple

from acp import schema

from jurat_domain.record import Record, ToolResult
from jurat_formats.transcripts.steps import call, result, said, text_of


class _Words(NamedTuple):
    kind: Literal["message", "reasoning"]
    message_id: str | None
    pieces: list[str]


class Turn:
    def __init__(self) -> None:
        self.calls: dict[str, dict[str, Any]] = {}
        self._unfinished: set[str] = set()
        self._parts: list[_Words | dict[str, Any] | ToolResult] = []

    def add_chunk(self, chunk: schema.AgentMessageChunk | schema.AgentThoughtChunk) -> None:
        last = self._parts[-1] if self._parts else None
        words = _Words("reasoning" if isinstance(chunk, schema.AgentThoughtChunk) else "message", chunk.message_id, [])
        if isinstance(last, _Words) and (last.kind, last.message_id) == (words.kind, words.message_id):
            words = last
        else:
            self._parts.append(words)
        if isinstance(chunk.content, schema.TextContentBlock):
            words.pieces.append(chunk.content.text)
        else:
            words.pieces.append(text_of(chunk.content.model_dump(mode="json", exclude_none=True)))

    def update_call(self, update: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate) -> None:
        call_id = update.tool_call_id
        if call_id not in self.calls or (isinstance(update, schema.ToolCallStart) and call_id not in self._unfinished):
            self.calls[call_id] = {}
            self._parts.append(self.calls[call_id])
            self._unfinished.add(call_id)
        known = self.calls[call_id]
        known.update(update.model_dump(mode="json", exclude_none=True))
        if update.status in ("completed", "failed"):
            shown = "\n".join(text_of(part.get("content", part)) for part in known.get("content", []))
            only_terminal = all(part["type"] == "terminal" for part in known.get("content", []))
            output = known.get("raw_output", shown) if only_terminal else shown
            self.end_call(call_id, output, update.status == "failed")

    def end_call(self, call_id: str, output: object, failed: bool) -> None:
        if call_id in self._unfinished:
            self._unfinished.remove(call_id)
            self._parts.append(result(call_id, output, failed))

    def record(self) -> Record:
        record: Record = []
        for part in self._parts:
            if isinstance(part, _Words):
                record += said(part.kind, "".join(part.pieces))
            elif isinstance(part, dict):
                record.append(call(part["tool_call_id"], part.get("name", part.get("title")), part.get("raw_input")))
            else:
                record.append(part)
        return record
