"""OpenAI chat messages, and the variations of benchmarks that store them."""

from typing import Any

from jurat_domain.record import Record, ToolCall
from jurat_formats.transcripts import anthropic
from jurat_formats.transcripts.fields import Entry, first, label, listed, mapping
from jurat_formats.transcripts.steps import call, result, said
from jurat_formats.transcripts.values import decoded


def steps(message: Entry) -> Record:
    role, content = label(message.get("role")).lower(), message.get("content")
    if message.get("is_demo") or (role != "assistant" and message.get("requestor") == "user"):
        return []
    if role in ("tool", "function"):
        links = message.get("tool_call_ids")
        link = links[0] if isinstance(links, list) and links else first(message, "tool_call_id", "id")
        return [result(link, content or message.get("error") or content, first(message, "is_error", "error"))]
    if role in ("user", "human"):
        is_output = isinstance(content, str | list) and _opening(content).startswith("<returncode>")
        return [result(None, content)] if is_output else anthropic.steps("user", content)
    if role not in ("assistant", "model", "ai"):
        return []
    thought = first(message, "reasoning_content", "reasoning", "thought")
    calls = listed(decoded(message.get("tool_calls") or []))
    legacy = [message["function_call"]] if message.get("function_call") else []
    return [
        *said("reasoning", None if thought == content else thought),
        *anthropic.steps("assistant", content or message.get("refusal")),
        *map(tool_call, calls or legacy),
    ]


def _opening(content: str | list[Any]) -> str:
    return content if isinstance(content, str) else label(mapping(content[0]).get("text")) if content else ""


def tool_call(value: object) -> ToolCall:
    outer = mapping(value)
    inner = mapping(first(outer, "function", "custom")) or outer
    name = first(inner, "name", "function_name", "function") or outer.get("name") or value
    arguments = first(inner, "arguments", "args", "input")
    return call(first(outer, "id", "tool_call_id"), name, arguments if label(name) else value)
