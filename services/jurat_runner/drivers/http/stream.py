"""Cutting a streamed reply into events, and putting chat deltas together again."""

from collections import defaultdict
from collections.abc import AsyncIterator
from io import StringIO

from jurat_formats.transcripts.fields import Entry, label, mapping, mappings


async def server_sent(source: AsyncIterator[str]) -> AsyncIterator[tuple[str, str]]:
    """The name and the data of each event."""
    name, data = "", StringIO()
    async for line in source:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.write(value.removeprefix(" ") + "\n")
        elif not line:
            if data.tell():
                yield name, data.getvalue()[:-1]
            name, data = "", StringIO()
    if data.tell():
        yield name, data.getvalue()[:-1]


class _Message:
    def __init__(self, role: str, call_id: object = None) -> None:
        self.role, self.call_id = role, call_id
        self.texts: defaultdict[str, StringIO] = defaultdict(StringIO)
        self._calls: list[Entry] = []
        self._open: dict[str, Entry] = {}

    def add(self, delta: Entry) -> None:
        for key in ("content", "refusal", "reasoning", "reasoning_content"):
            if piece := delta.get(key):
                text = piece if isinstance(piece, str) else "".join(label(p.get("text")) for p in mappings(piece))
                self.texts[key].write(text)
        for piece in mappings(delta.get("tool_calls")):
            index, function = str(piece.get("index")), mapping(piece.get("function"))
            call = self._open.get(index)
            # Some servers give every call the same index.
            if call is None or (piece.get("id") or call["id"]) != call["id"]:
                call = self._open[index] = {"id": piece.get("id"), "name": "", "arguments": StringIO()}
                self._calls.append(call)
            if (name := label(function.get("name"))) != call["name"]:
                call["name"] += name
            if isinstance(arguments := function.get("arguments"), str):
                call["arguments"].write(arguments)
            elif arguments:
                call["whole"] = arguments

    def whole(self) -> Entry:
        calls = [
            {"id": call["id"], "name": call["name"], "arguments": call.get("whole") or call["arguments"].getvalue()}
            for call in self._calls
        ]
        texts = {key: text.getvalue() for key, text in self.texts.items()}
        return {"role": self.role, "tool_call_id": self.call_id, "tool_calls": calls, **texts}


class ChatStream:
    """An agent that runs its own tools streams several messages, one after the other."""

    def __init__(self) -> None:
        self.finished = False
        self._messages: list[_Message] = []

    def add(self, choice: Entry) -> None:
        if any((delta := mapping(choice.get("delta"))).values()):
            last = self._messages[-1] if self._messages else None
            role = label(delta.get("role")) or "assistant"
            if not last or self.finished or (role, delta.get("tool_call_id")) != (last.role, last.call_id):
                self._messages.append(_Message(role, delta.get("tool_call_id")))
            self._messages[-1].add(delta)
            self.finished = False
        self.finished |= bool(choice.get("finish_reason"))

    def messages(self) -> list[Entry]:
        return [message.whole() for message in self._messages]
