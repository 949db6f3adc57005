"""Reads the events of an OpenAI Responses stream."""

from collections.abc import Iterator

from jurat_formats.transcripts.fields import Entry, label, mapping, mappings, skip, take, take_all, take_text
from jurat_formats.transcripts.streams.base import Buffer, Stream

# "response.<key>.delta" appends to (item type, field).
_TEXTS = {
    "output_text": ("message", "content"),
    "refusal": ("message", "content"),
    "audio.transcript": ("message", "content"),
    "reasoning_summary_text": ("reasoning", "summary"),
    "reasoning_text": ("reasoning", "content"),
    "function_call_arguments": ("function_call", "arguments"),
    "mcp_call_arguments": ("mcp_call", "arguments"),
    "custom_tool_call_input": ("custom_tool_call", "input"),
    "code_interpreter_call_code": ("code_interpreter_call", "code"),
}
_ENDINGS = ("completed", "incomplete", "failed")
_PROGRESS = (".in_progress", ".searching", ".interpreting", ".generating", ".completed", ".failed", ".partial_image")
# Skipped events: the finished item repeats their content.
_REPEATED = ("content_part.", "reasoning_summary_part.", "output_text.annotation", "shell_call_", "audio.")


class ResponsesStream(Stream):
    def __init__(self) -> None:
        self._responses: list[Entry] = []
        self._items: list[Buffer] = []
        self._by_key: dict[str, Buffer] = {}

    @staticmethod
    def recognises(event: Entry) -> bool:
        return label(event.get("type")).startswith("response.")

    def add(self, event: Entry) -> None:
        kind = event["type"].removeprefix("response.")
        subject, _, stage = kind.rpartition(".")
        keys = [f"id {take_text(event, 'item_id')}", f"at {take_text(event, 'output_index')}"]
        if subject in _TEXTS:
            self._add_text(event, keys, *_TEXTS[subject], is_done=stage == "done")
        elif subject == "output_item":
            self._add_item(take_all(mapping(event.get("item"))), keys)
        elif kind in _ENDINGS:
            self._end(take_all(mapping(event.get("response"))), kind)
        elif kind in ("created", "queued", "in_progress") or kind.endswith(_PROGRESS) or kind.startswith(_REPEATED):
            event.clear()
        else:
            return
        self.owes_end |= kind == "created"
        self.finished = kind in _ENDINGS
        skip(event, ("type", "logprobs"))

    def _item(self, kind: str, keys: list[str]) -> Buffer:
        """Find or create an item by id or position. If the server sends neither, use one item per kind."""
        keys = [f"{kind} {key}" for key in keys if not key.endswith(" ")]
        item = next((self._by_key[key] for key in (*keys, kind) if key in self._by_key), None)
        if item is None:
            item = Buffer(type=kind, role="assistant") if kind == "message" else Buffer(type=kind)
            self._items.append(item)
        self._by_key.pop(kind, None)
        self._by_key.update(dict.fromkeys(keys or [kind], item))
        return item

    def _add_text(self, event: Entry, keys: list[str], kind: str, field: str, is_done: bool) -> None:
        item = self._item(kind, keys)
        piece = take_text(event, "delta", "text", "refusal", "transcript", field)
        if not is_done or not (item.pieces[field] or item.fields.get(field)):
            item.pieces[field].append(piece)
        if name := take_text(event, "name"):
            item.fields["name"] = name

    def _add_item(self, fields: Entry, keys: list[str]) -> None:
        ids = [f"id {label(fields.get(key))}" for key in ("id", "call_id")]
        kind = label(fields.get("type"))
        item = self._item(kind, ids + keys)
        if fields.get("name") and item.fields.get("name") not in (None, fields["name"]):
            self._items.append(Buffer(**item.whole()))
        streamed = item.whole()
        if kind == "message" and fields.get("content") and isinstance(streamed.get("content"), str):
            # Keep the streamed text, which the user saw, in case the final item differs.
            streamed["streamed"] = streamed["content"].rpartition("</think>")[2]
        streamed.update({key: value for key, value in fields.items() if value or key not in streamed})

    def _end(self, response: Entry, status: str) -> None:
        for position, fields in enumerate(mappings(take(response, "output"))):
            self._add_item(fields, [f"at {position}"])
        output = [item.whole() for item in self._items]
        self._responses.append({"object": "response"} | response | {"output": output, "status": status})
        self._items, self._by_key = [], {}

    def replies(self) -> Iterator[Entry]:
        yield from self._responses
        if self._items:
            yield {"object": "response", "output": [item.whole() for item in self._items]}
