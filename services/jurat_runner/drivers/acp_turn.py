"""A turn's session updates, made into a record."""

from typing import Any, Literal

from acp import schema

from jurat_domain.record import Record, ToolResult
from jurat_formats.transcripts.steps import call, result, said, text_of

Words = tuple[Literal["message", "reasoning"], str | None, list[str]]


class Turn:
    def __init__(self) -> None:
        self.calls: dict[str, dict[str, Any]] = {}
        """All that is known of each call: an update holds only what has changed."""
        self._open: set[str] = set()
        self._parts: list[Words | dict[str, Any] | ToolResult] = []

    def hear(self, chunk: schema.AgentMessageChunk | schema.AgentThoughtChunk) -> None:
        kind: Literal["message", "reasoning"] = (
            "message" if isinstance(chunk, schema.AgentMessageChunk) else "reasoning"
        )
        text = text_of(chunk.content.model_dump(mode="json", exclude_none=True))
        if self._parts and isinstance(last := self._parts[-1], tuple) and last[:2] == (kind, chunk.message_id):
            last[2].append(text)
        else:
            self._parts.append((kind, chunk.message_id, [text]))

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
            if isinstance(part, tuple):
                record += said(part[0], "".join(part[2]))
            elif isinstance(part, dict):
                record.append(call(part["tool_call_id"], part.get("name", part.get("title")), part.get("raw_input")))
            else:
                record.append(part)
        return record
