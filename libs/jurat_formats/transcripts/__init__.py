"""What an agent printed: OpenAI chat messages, or else simply its answer."""

import json
from contextlib import suppress
from typing import Any

from jurat_domain.record import Record, Said, ToolCall, ToolResult, Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json
from jurat_domain.usage import Usage

_ROLES = ("system", "developer", "user", "assistant", "tool")


def read_output(output: str) -> Transcript:
    values = _values(output)
    holders = [value for value in values if isinstance(value, dict)]
    messages = [m for value in values for m in _messages(value) if isinstance(m, dict) and m.get("role") in _ROLES]
    if not any(m["role"] == "assistant" and m.keys() & {"content", "tool_calls"} for m in messages):
        return Transcript(record=[Said(type="message", text=output.strip())] if output.strip() else [])
    usage = sum((_usage(h["usage"]) for h in holders if isinstance(h.get("usage"), dict)), Usage())
    return Transcript(record=[step for message in messages for step in _steps(message)], usage=usage)


def _values(output: str) -> list[Any]:
    with suppress(ValueError):
        return [parse_json(output)]
    values = []
    for line in output.split("\n"):
        with suppress(ValueError):
            values += [parse_json(line)] if line.startswith(("{", "[")) else []
    return values


def _messages(value: Any) -> list[Any]:
    found = value.get("messages", [value]) if isinstance(value, dict) else value
    return found if isinstance(found, list) else []


def _steps(message: dict[str, Any]) -> Record:
    content = message.get("content") or ""
    text = (
        "\n".join(str(p.get("text", "")) for p in content if isinstance(p, dict))
        if isinstance(content, list)
        else str(content)
    )
    if message["role"] == "tool":
        failed = bool(message.get("is_error")) or text.startswith("Error")
        return [ToolResult(text=text, call_id=str(message.get("tool_call_id") or "") or None, is_error=failed)]
    if message["role"] != "assistant":
        return [Said(type="user", text=text)] if message["role"] == "user" else []
    steps: Record = [Said(type="message", text=text)] if text else []
    for call in message.get("tool_calls") or []:
        arguments = call["function"].get("arguments") or {}
        with suppress(ValueError):
            arguments = parse_json(arguments) if isinstance(arguments, str) else arguments
        steps.append(ToolCall(call_id=call.get("id"), name=call["function"]["name"], arguments=arguments))
    return steps


def _usage(usage: dict[str, Any]) -> Usage:
    return Usage(
        input_tokens=usage.get("prompt_tokens") or 0,
        output_tokens=usage.get("completion_tokens") or 0,
        cost=usage.get("cost"),
    )


def read_transcript(source: object) -> Transcript:
    text = source if isinstance(source, str) else json.dumps(source)
    if (transcript := read_output(text)).record == [Said(type="message", text=text.strip())]:
        raise Refusal("is not a transcript: expected OpenAI chat messages")
    return transcript
