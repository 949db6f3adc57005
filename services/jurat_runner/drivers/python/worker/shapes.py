"""Converts a function's result to JSON for the runner. Recognises frameworks' results by their attributes."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import json
from collections.abc import Mapping
from typing import Any

# The record's mark for calls that are not listed. This module runs in the user's interpreter, without Jurat.
_UNSEEN_CALLS = {"subagents": "[The source tells of tool calls that it does not list.]"}


class TurnResults:
    def __init__(self) -> None:
        self._before: list[Any] = []

    def to_json(self, result: Any) -> Any:
        """Drop repeats of the previous turn's messages, whose tokens would count twice."""
        _raise_if_exception(result.get("output") if isinstance(result, dict) else result)
        if result is None or isinstance(result, bytes) or inspect.isgenerator(result) or inspect.isasyncgen(result):
            raise TypeError(f"the function must return text or messages, not {type(result).__name__}")
        if isinstance(result, str):
            return result
        value = json.loads(json.dumps(_with_messages(result), default=_to_jsonable), parse_constant=str)
        messages = value.get("messages") if isinstance(value, dict) else value
        if isinstance(messages, list) and any(map(_is_user_message, messages)):
            before, self._before = self._before, list(messages)
            if len(messages) > len(before) and messages[: len(before)] == before:
                del messages[: len(before)]
        return value


def _raise_if_exception(result: Any) -> None:
    for each in result if isinstance(result, (list, tuple)) else [result]:
        if isinstance(each, BaseException):
            raise each


def _is_user_message(message: Any) -> bool:
    marks = (("role", "user"), ("type", "human"), ("kind", "request"))
    return isinstance(message, dict) and any(message.get(key) == mark for key, mark in marks)


def _with_messages(result: Any) -> Any:
    """Unpack a result of Pydantic AI, the OpenAI Agents SDK or LangGraph. Mark one that waits as LangGraph does."""
    if hasattr(result, "new_messages"):
        waits = type(result.output).__name__ == "DeferredToolRequests"
        run = {"messages": result.new_messages(), "output": result.output, "__interrupt__": waits}
        return {**run, **_delegated_usage(result)}
    if hasattr(result, "to_input_list"):
        usage = getattr(getattr(result, "context_wrapper", None), "usage", None)
        run = {"messages": _with_rejections(result), "output": result.final_output, "usage": usage}
        if model := _only_model(result):
            run["model"] = model
        if _ran_agent_as_tool(result):
            run.update(_UNSEEN_CALLS)
        return {**run, "__interrupt__": bool(getattr(result, "interruptions", None))}
    if getattr(result, "interrupts", None):
        state = getattr(result, "value", None) or getattr(result, "values", None)
        return {"state": state, "__interrupt__": result.interrupts}
    return result


def _delegated_usage(result: Any) -> dict[str, Any]:
    """Give a Pydantic AI run's total if it exceeds that of its messages, as when a tool runs another agent."""
    total = getattr(result, "usage", None)
    if not hasattr(total, "input_tokens") and callable(total):
        total = total()
    listed = sum(_tokens(getattr(message, "usage", None)) for message in result.new_messages())
    if _tokens(total) <= listed:
        return {}
    counts = {name: getattr(total, name, 0) for name in ("input_tokens", "output_tokens", "cache_read_tokens")}
    # The other agent's model is not named, so the total must not be priced as that of the messages' model.
    return {"usage": counts, "model": "unknown", **_UNSEEN_CALLS}


def _ran_agent_as_tool(result: Any) -> bool:
    origins = [getattr(item, "tool_origin", None) for item in getattr(result, "new_items", [])]
    return any(getattr(origin, "type", None) == "agent_as_tool" for origin in origins)


def _tokens(usage: Any) -> int:
    return int(getattr(usage, "input_tokens", 0) + getattr(usage, "output_tokens", 0))


def _with_rejections(result: Any) -> list[Any]:
    """List the items of an Agents SDK result. Flag each tool output that is a guardrail's rejection."""
    kinds = ("tool_input_guardrail_results", "tool_output_guardrail_results")
    behaviors = [check.output.behavior for kind in kinds for check in getattr(result, kind, [])]
    rejections = [behavior["message"] for behavior in behaviors if behavior["type"] == "reject_content"]
    items = result.to_input_list()
    return [{**item, "is_error": True} if item.get("output") in rejections else item for item in items]


def _only_model(result: Any) -> str | None:
    """Name the model of an Agents SDK result, for its price. None if its agents differ, or use the default."""
    models = [getattr(getattr(item, "agent", None), "model", None) for item in getattr(result, "new_items", [])]
    names = [getattr(model, "model", model) for model in models]
    is_one = bool(names) and isinstance(names[0], str) and names.count(names[0]) == len(names)
    return names[0] if is_one else None


def _to_jsonable(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        # Without serialize_as_any, a message subclass loses its extra fields, such as tool calls.
        has_option = "serialize_as_any" in inspect.signature(value.model_dump).parameters
        return value.model_dump(serialize_as_any=True) if has_option else value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return list(value)
    if isinstance(value, (bytes, bytearray)):
        return f"[{len(value)} bytes]"
    if isinstance(value, BaseException):
        return f"Error: {value!r}"
    has_default_str = str(value) == object.__repr__(value)
    if hasattr(value, "messages") or (has_default_str and hasattr(value, "__dict__")):
        return {name: field for name, field in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return str(value)
