"""Steps, made the same way whichever format they come from."""

import json
import re
from typing import Any, Literal

from jurat_domain.record import Record, Said, ToolCall, ToolResult
from jurat_formats.transcripts.fields import first, label, mapping
from jurat_formats.transcripts.values import decoded

_ERROR = re.compile(r"\s*Error\b")
_EXIT = re.compile(
    r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Process exited with code |Exit code:? |<returncode>)(-?\d{1,10})\b"
)
_MEDIA = ("image", "audio", "file", "document", "blob", "screenshot", "encrypted_content")


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(p, dict) and p.keys() & {"type", "text"} for p in content):
        return "\n".join(filter(None, map(text_of, content)))
    part = mapping(content)
    kind = label(part.get("type")).lower()
    if isinstance(text := first(part, "text", "refusal"), str) and (
        "text" in kind or kind == "refusal" or len(part) == 1
    ):
        return text
    if kind.removeprefix("input_").removeprefix("computer_").removesuffix("_url") in _MEDIA:
        return f"[{kind}]"
    if kind in ("text", "logs") and isinstance(text := first(part, "content", "logs"), str):
        return text
    if kind:
        content = {key: value for key, value in part.items() if key != "encrypted_content"}
    return json.dumps(content, ensure_ascii=False)


def said(kind: Literal["user", "message", "reasoning"], content: object) -> Record:
    text = text_of(content)
    if kind == "message" and text.lstrip().startswith("<think>"):
        thought, _, answer = text.lstrip().removeprefix("<think>").partition("</think>")
        parts = [Said(type="reasoning", text=thought.strip()), Said(type="message", text=answer.strip())]
        return [part for part in parts if part.text]
    return [Said(type=kind, text=text)] if text.strip() else []


def call(call_id: object, name: object, arguments: object, server: object = None) -> ToolCall:
    tool, host = label(name) or "unknown", label(server)
    if tool.startswith("mcp__"):
        prefix, _, rest = tool.removeprefix("mcp__").partition("__")
        host, tool = (prefix, rest) if rest else (host, tool)
    given = {} if arguments in (None, "") else decoded(arguments)
    return ToolCall(call_id=label(call_id) or None, name=tool, server=host or None, arguments=given)


def result(call_id: object, content: object, failed: object = None, exit_code: object = None) -> ToolResult:
    """`failed` is the format's own flag, where it has one."""
    text = text_of(content)
    exit_code = decoded(exit_code)
    exit_code = int(exit_code) if isinstance(exit_code, float) else exit_code
    if stated := _EXIT.match(text):
        exit_code = int(stated[1]) if not isinstance(exit_code, int) else exit_code
    if isinstance(exit_code, int):
        failed = bool(failed or exit_code)
        if not stated:
            text += ("\n" if text and not text.endswith("\n") else "") + f"Exit code: {exit_code}"
    is_error = bool(_ERROR.match(text) if failed is None else failed)
    return ToolResult(call_id=label(call_id) or None, text=text, is_error=is_error)


def without_words(record: Record) -> Record:
    """What a subagent did counts. What it was told and what it said are neither prompt nor answer."""
    return [step for step in record if not isinstance(step, Said)]
