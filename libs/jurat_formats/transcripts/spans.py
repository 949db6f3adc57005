"""Spans of OTLP JSON, and what the GenAI and OpenInference conventions put in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jurat_domain.record import Record
from jurat_domain.usage import Usage
from jurat_formats.transcripts import openai_chat
from jurat_formats.transcripts.fields import Entry, first, label, mapping, mappings
from jurat_formats.transcripts.tokens import usage_of
from jurat_formats.transcripts.values import decoded

_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "call_llm", "LLM"), "model"),
    **dict.fromkeys(("execute_tool", "TOOL"), "tool"),
    **dict.fromkeys(("invoke_agent", "AGENT"), "agent"),
}
_MARKS_OF_A_MODEL = {"gen_ai.prompt.0.role", "gen_ai.output.messages", "gcp.vertex.agent.llm_request"}
_WRAPPERS = ("message", "message_content", "tool_call")
_PREFIXES = {
    "input": ("llm.input_messages.", "gen_ai.prompt."),
    "output": ("llm.output_messages.", "gen_ai.completion."),
}


@dataclass(eq=False)
class Span:
    id: str
    parent: str
    name: str
    kind: str
    start: int
    end: int
    status: Entry
    attributes: Entry

    def messages(self, side: str) -> Record:
        given = decoded(self.attributes.get(f"gen_ai.{side}.messages"))
        found = mappings(given) or [m for prefix in _PREFIXES[side] for m in _unflattened(self.attributes, prefix)]
        if not found and side == "input":
            found = mappings(decoded(first(self.attributes, "gen_ai.input", "gen_ai.prompt")))
        elif not found:
            found = _any_agent(self.attributes)
        found = found or _gemini(self.attributes, side)
        return [step for message in found for step in _steps(message, "user" if side == "input" else "assistant")]

    def usage(self) -> Usage:
        def count(*keys: str) -> Any:
            return first(self.attributes, *(f"{p}.{key}" for p in ("gen_ai.usage", "llm.token_count") for key in keys))

        counts = {
            "prompt_tokens": count("input_tokens", "prompt_tokens", "prompt"),
            "output_tokens": count("output_tokens", "completion_tokens", "completion"),
            "cached_tokens": count("cache_read.input_tokens", "cache_read_input_tokens", "prompt_details.cache_read"),
        }
        return usage_of(counts, first(self.attributes, "llm.cost.total", "gen_ai.usage.cost"))


def spans_in(export: Entry) -> Iterator[Span]:
    for resource in mappings(first(export, "resourceSpans", "batches")):
        for scope in mappings(first(resource, "scopeSpans", "instrumentationLibrarySpans")):
            yield from map(_span, mappings(scope.get("spans")))


def _span(span: Entry) -> Span:
    attributes: Entry = {}
    for holder in (*mappings(span.get("events")), span):
        attributes |= _pairs(holder.get("attributes"))
    kind = _KINDS.get(label(first(attributes, "openinference.span.kind", "gen_ai.operation.name")), "")
    if not kind and attributes.keys() & _MARKS_OF_A_MODEL:
        kind = "model"
    trace = label(span.get("traceId"))
    own, parent = (f"{trace} {label(span.get(key))}" for key in ("spanId", "parentSpanId"))
    start, end = (_nanoseconds(span.get(key)) for key in ("startTimeUnixNano", "endTimeUnixNano"))
    return Span(
        own, parent, label(span.get("name")), kind, start, max(start, end), mapping(span.get("status")), attributes
    )


def _nanoseconds(value: object) -> int:
    digits = label(int(value) if isinstance(value, float) else value)
    return int(digits) if digits.isdecimal() and len(digits) < 30 else 0


def _pairs(pairs: object) -> Entry:
    return {label(pair.get("key")): _value(pair.get("value")) for pair in mappings(pairs)}


def _value(typed: object) -> Any:
    for kind, value in mapping(typed).items():
        if kind == "arrayValue":
            return [_value(item) for item in mappings(mapping(value).get("values"))]
        return _pairs(mapping(value).get("values")) if kind == "kvlistValue" else value
    return None


def _unflattened(attributes: Entry, prefix: str) -> list[Entry]:
    tree: Entry = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            *path, leaf = key[len(prefix) :].split(".", 9)
            node = tree
            for part in path:
                if part not in _WRAPPERS:
                    node[part] = mapping(node.get(part))
                    node = node[part]
            node[leaf] = value
    return _numbered(tree)


def _numbered(node: object) -> list[Entry]:
    if not isinstance(node, dict):
        return mappings(decoded(node))
    return mappings([node[key] for key in sorted(filter(str.isdecimal, node), key=lambda key: (len(key), key))])


def _any_agent(attributes: Entry) -> list[Entry]:
    output = first(attributes, "gen_ai.output", "gen_ai.completion")
    listed = mappings(decoded(output))
    calls = [{"name": one["tool.name"], "arguments": one.get("tool.args")} for one in listed if "tool.name" in one]
    return [{"tool_calls": calls}] if calls else [{"content": output}] if output else []


def _gemini(attributes: Entry, side: str) -> list[Entry]:
    key, holder = ("request", "contents") if side == "input" else ("response", "content")
    return mappings(mapping(decoded(attributes.get(f"gcp.vertex.agent.llm_{key}"))).get(holder))


def _part(part: Entry) -> Entry:
    if "function_call" in part:
        return mapping(part["function_call"]) | {"type": "tool_call"}
    if "function_response" in part:
        return mapping(part["function_response"]) | {"type": "tool_result"}
    return {"type": "reasoning" if part.get("thought") else "text" if "text" in part else "blob"} | part


def _steps(message: Entry, role: str) -> Record:
    parts = [_part(part) for part in mappings(message.get("parts")) or _numbered(message.get("contents"))]
    role = label(message.get("role")) or role
    if role == "tool" and any(part["type"] == "tool_call_response" for part in parts):
        role = "user"
    calls = message.get("tool_calls")
    changed = {"role": role, "content": parts or message.get("content")}
    return openai_chat.steps(message | changed | {"tool_calls": _numbered(calls) if isinstance(calls, dict) else calls})
