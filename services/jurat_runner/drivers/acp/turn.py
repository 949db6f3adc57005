"""A turn's session updates, made into a record."""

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
        """All that is known of each call: an update holds only what has changed."""
        self._open: set[str] = set()
        self._parts: list[_Words | dict[str, Any] | ToolResult] = []

    def hear(self, chunk: schema.AgentMessageChunk | schema.AgentThoughtChunk) -> None:
        is_thought, last = isinstance(chunk, schema.AgentThoughtChunk), self._parts[-1] if self._parts else None
        words = _Words("reasoning" if is_thought else "message", chunk.message_id, [])
        if isinstance(last, _Words) and (last.kind, last.message_id) == (words.kind, words.message_id):
            words = last
        else:
            self._parts.append(words)
        if isinstance(chunk.content, schema.TextContentBlock):
            words.pieces.append(chunk.content.text)
        else:
            words.pieces.append(text_of(chunk.content.model_dump(mode="json", exclude_none=True)))

    def see(self, update: schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate) -> None:
        link = update.tool_call_id
        if link not in self.calls or (isinstance(update, schema.ToolCallStart) and link not in self._open):
            self.calls[link] = {}
            self._parts.append(self.calls[link])
            self._open.add(link)
        known = self.calls[link]
        known.update(update.model_dump(mode="json", exclude_none=True))
        if update.status in ("completed", "failed"):
            shown = "\n".join(text_of(part.get("content", part)) for part in known.get("content", []))
            only_terminal = all(part["type"] == "terminal" for part in known.get("content", []))
            self.end(link, known.get("raw_output", shown) if only_terminal else shown, update.status == "failed")

    def end(self, link: str, output: object, failed: bool) -> None:
        if link in self._open:
            self._open.remove(link)
            self._parts.append(result(link, output, failed))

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
