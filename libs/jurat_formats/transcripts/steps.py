"""Builds steps (messages, tool calls, results and documents) for the readers of all formats."""

import json
import re
from typing import Any, Literal

from jurat_domain.record import UNNAMED_TOOL, Record, Said, ToolCall, ToolResult
from jurat_domain.replies import Fault, split_reasoning
from jurat_domain.tool_errors import shows_error
from jurat_formats.transcripts.fields import first, label, listed, mapping
from jurat_formats.transcripts.reading import Items, is_unread
from jurat_formats.transcripts.values import decoded

BLANK = Said(type="message", text="")
_MEDIA = ("image", "audio", "video", "file", "document", "blob", "uri", "screenshot", "encrypted_content")
_SUCCESS = re.compile(
    r"succe\w+|(?:outcome_)?ok|completed?|done|finished|executed|exited|result|output.available|true|0|2\d\d"
)
_EXIT = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code |Exit code:? |<returncode>)(-?\d{1,10})\b"
)


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(map(_is_part, content)):
        return "\n".join(filter(None, map(text_of, content)))
    part = mapping(content)
    kind = label(part.get("type")).lower()
    text = first(part, "text", "refusal")
    if isinstance(text, str) and ("text" in kind or kind == "refusal" or len(part) == 1):
        return text
    if is_media(kind):
        return f"[{kind}]"
    if kind in ("text", "logs") and isinstance(text := first(part, "content", "logs"), str):
        return text
    if part.keys() == {"json"}:
        content = part["json"]
    elif kind:
        content = {key: value for key, value in part.items() if key != "encrypted_content"}
    return json.dumps(content, ensure_ascii=False)


def message_of(error: object) -> Any:
    return mapping(error).get("message", error)


def _is_part(value: object) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("type", "text", "json"))


def is_media(kind: str) -> bool:
    return re.sub(r"^(input|output|computer)_|[_-](url|data|file|id)$", "", kind) in _MEDIA


def said(kind: Literal["user", "message", "reasoning"], content: object) -> Record:
    """Make a text step, or none if blank. A message's `<think>` block becomes a separate reasoning step."""
    text = text_of(content)
    if not text:
        return []
    if kind == "message":
        thought, text = split_reasoning(text)
        if thought:
            return said("reasoning", thought) + ([Said(type="message", text=text)] if text else [])
    return [Said(type=kind, text=text)] if text.strip() else []


def documents(retrieved: object) -> Record:
    if not retrieved:
        return []
    texts = (text_of(_document(each)) for each in listed(retrieved))
    return [Said(type="document", text=text) for text in texts if text.strip()]


def _document(value: object) -> object:
    fields = mapping(mapping(value).get("kwargs", value))
    text = first(fields, "page_content", "pageContent", "content", "text")
    if not isinstance(text, str):
        return value or None
    metadata = {key: field for key, field in fields.items() if field and field is not text and key != "type"}
    return f"{text}\n{json.dumps(metadata, ensure_ascii=False)}" if metadata else text


def call(call_id: object, name: object, arguments: object, server: object = None) -> ToolCall:
    tool, host = label(name).strip() or UNNAMED_TOOL, label(server)
    if tool.startswith("mcp__"):
        prefix, _, rest = tool.removeprefix("mcp__").partition("__")
        if rest:
            host, tool = prefix, rest
    given = {} if arguments in (None, "") else decoded(arguments)
    return ToolCall(call_id=label(call_id) or None, name=tool, server=host or None, arguments=given)


def result(call_id: object, content: object, failed: object = None, exit_code: object = None) -> ToolResult:
    """Make a tool result. If `failed` and the exit code are both None, guess failure from the text."""
    text, code = text_of(content), _whole_number(exit_code)
    if stated := _EXIT.match(text):
        code = int(stated[1]) if code is None else code
    elif code is not None:
        text += ("\n" if text and not text.endswith("\n") else "") + f"Exit code: {code}"
    is_error = shows_error(text) if failed is None and code is None else bool(failed or code)
    return ToolResult(call_id=label(call_id) or None, text=text, is_error=is_error, exit_code=code)


def states_other_than_success(outcome: object) -> bool:
    """Say whether a tool result states an outcome, and it is not a known success."""
    stated = label(first(outcome, "status", "type") if isinstance(outcome, dict) else outcome).lower()
    return bool(stated) and not _SUCCESS.fullmatch(stated)


def _whole_number(value: object) -> int | None:
    number = decoded(value)
    return int(number) if isinstance(number, (int, float)) and abs(number) < 2**32 else None


def as_subagent(items: Items) -> Items:
    """Turn messages into reasoning, since the user never saw them. Drop prompts, and faults except `unreadable`."""
    kept: Items = []
    for item in items:
        if isinstance(item, Said) and item.type in ("message", "user"):
            if item.type == "message":
                kept += said("reasoning", item.text)
        elif not isinstance(item, Fault) or is_unread(item):
            kept.append(item)
    return kept
