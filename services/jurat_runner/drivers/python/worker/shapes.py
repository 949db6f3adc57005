"""Turning what a function returns into text or OpenAI chat messages. Frameworks are known by their attributes."""

from __future__ import annotations

import dataclasses
import inspect
import json
from typing import Any

Message = dict[str, Any]
_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


def reply_of(result: Any, prompt: str, turn: int) -> dict[str, Any]:
    if result is None or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(f"the function must return text or messages, not {type(result).__name__}")
    items, usage, output = _parts(result)
    converted = [_messages(item) for item in items]
    if not any(converted) and not _field(result, "messages") and result != []:
        return {"text": _text(result)}
    messages = _this_turn([message for some in converted for message in some], prompt, turn)
    if output is not None and (not messages or messages[-1].get("content") != output):
        messages.append({"role": "assistant", "content": _text(output)})
    usages = [message.pop("usage", None) for message in messages]
    return {"messages": messages, "usages": [_plain(usage)] if usage else usages}


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, name, None)


def _parts(result: Any) -> tuple[list[Any], Any, Any]:
    """What may be messages, the usage of them all, and an answer that stands beside them."""
    if hasattr(result, "new_messages"):
        return result.new_messages(), None, result.output
    if isinstance(messages := _field(result, "messages"), list):
        return messages, _field(result, "usage"), _field(result, "structured_response")
    if isinstance(choices := _field(result, "choices"), list) and choices and _field(choices[0], "message"):
        return [_field(choices[0], "message")], _field(result, "usage"), None
    return list(result) if isinstance(result, (list, tuple)) else [result], None, None


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) and not isinstance(value, type) else value


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda v: str(v) if (plain := _plain(v)) is v else plain)


def _messages(item: Any) -> list[Message]:
    if getattr(item, "kind", None) in ("request", "response") and hasattr(item, "parts"):
        return _from_pydantic_ai(item)
    if hasattr(item, "additional_kwargs"):
        return [_from_langchain(item)]
    if not isinstance(message := _plain(item), dict):
        return []
    chat = "role" in message and {"content", "tool_calls", "function_call"} & message.keys()
    return [dict(message)] if chat or message.get("type") in ("function_call", "function_call_output") else []


def _call(identifier: Any, name: Any, arguments: Any) -> Message:
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": _text(arguments or {})}}


def _from_langchain(item: Any) -> Message:
    calls = [*getattr(item, "tool_calls", ()), *getattr(item, "invalid_tool_calls", ())]
    role = getattr(item, "role", None) or _LANGCHAIN_ROLES.get(item.type, item.type)
    content, usage = item.content, getattr(item, "usage_metadata", None) or {}
    if calls and isinstance(content, list):
        # Some providers' calls are in the content as well.
        content = [part for part in content if _field(part, "type") not in ("tool_use", "tool_call", "function_call")]
    return {
        "role": role,
        "content": content,
        "reasoning_content": item.additional_kwargs.get("reasoning_content"),
        "tool_calls": [_call(call.get("id"), call.get("name"), call.get("args")) for call in calls],
        "tool_call_id": getattr(item, "tool_call_id", None),
        "is_error": getattr(item, "status", None) == "error",
        "usage": {**usage, "cached_tokens": (usage.get("input_token_details") or {}).get("cache_read")},
    }


def _from_pydantic_ai(item: Any) -> list[Message]:
    messages: list[Message] = []
    for part in item.parts:
        kind = part.part_kind
        if kind.endswith("tool-call"):
            messages.append({"role": "assistant", "tool_calls": [_call(part.tool_call_id, part.tool_name, part.args)]})
        elif kind.endswith("tool-return") or (kind == "retry-prompt" and part.tool_name):
            failed = kind == "retry-prompt" or getattr(part, "outcome", "success") != "success"
            content = _text(part.content)
            messages.append({"role": "tool", "tool_call_id": part.tool_call_id, "content": content, "is_error": failed})
        elif kind == "thinking":
            messages.append({"role": "assistant", "content": None, "reasoning_content": part.content})
        elif kind in ("text", "user-prompt"):
            messages.append({"role": "assistant" if kind == "text" else "user", "content": _text(part.content)})
    if item.kind == "response":
        messages = messages or [{"role": "assistant", "content": None}]
        messages[-1]["usage"] = {
            "input_tokens": item.usage.input_tokens,
            "output_tokens": item.usage.output_tokens,
            "cached_tokens": item.usage.cache_read_tokens,
        }
    return messages


def _this_turn(messages: list[Message], prompt: str, turn: int) -> list[Message]:
    """Without the earlier turns that a state holds, whose calls and tokens would count twice."""
    users = {
        index: text
        for index, message in enumerate(messages)
        if message.get("role") == "user" and '"tool_result"' not in (text := _text(message.get("content")))
    }
    asked = [i for i, text in users.items() if text == prompt] or [i for i, text in users.items() if prompt in text]
    if turn > 1:
        starts = asked[-1:] or list(users)[turn - 1 : turn]
    else:
        starts = [i for i in asked[:1] if not any(message.get("tool_calls") for message in messages[:i])]
    return messages[starts[0] + 1 :] if starts else messages
