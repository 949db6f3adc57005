"""Reads a span's attributes by the GenAI, OpenInference, OpenLLMetry, Google ADK and Vercel AI conventions."""

import re
from functools import lru_cache
from typing import Literal

from jurat_domain.usage import Usage
from jurat_formats.transcripts.fields import Entry, first, label, mapping, mappings, take, take_text
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.reading import Items
from jurat_formats.transcripts.steps import call, documents
from jurat_formats.transcripts.tokens import usage_of
from jurat_formats.transcripts.traces.losses import is_cut_json, lacks_text, lost, redacted
from jurat_formats.transcripts.traces.span import Kind, LongText, Span, is_message_list, read_messages
from jurat_formats.transcripts.traces.stop_reasons import stated_reason, stop_faults
from jurat_formats.transcripts.values import decoded

_KIND_KEYS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "langfuse.observation.type")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "call_llm", "llm", "generation"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
}
_MARKS_OF_A_MODEL = {
    *("gen_ai.prompt.0.role", "gen_ai.completion.0.content", "gen_ai.output.messages", "gcp.vertex.agent.llm_request"),
    *("ai.prompt.messages", "llm.output_messages.0.message.role", "llm.output_messages.0.message.content"),
}
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name", "tool_call.function.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_GIVEN = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args"),
    *("ai.toolCall.input", "tool_arguments", "traceloop.entity.input", "langfuse.observation.input", "input.value"),
)
_RETURNED = (
    *("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "ai.toolCall.result"),
    *("ai.toolCall.output", "tool_response", "traceloop.entity.output", "langfuse.observation.output", "output.value"),
    "final_result",
)
# Settings, infrastructure, and copies of what is read from other attributes or spans.
_SKIPPED = re.compile(
    r"(http|url|db|net|network|server|client|user|user_agent|rpc|asgi|code|thread|process|service|session|app|otel"
    r"|messaging|exception|error|embedding|reranker|logfire|traceloop|langfuse|openinference|operation|resource"
    r"|metadata|tag|input|output|agent|graph|openai|gcp\.vertex\.agent|pydantic_ai"
    r"|gen_ai\.(request|response|usage|system|provider|agent|openai|operation|tool|input|output|prompt|completion)"
    r"|gen_ai\.(client|aggregated_usage)|llm\.finish_reason"
    r"|llm\.(input_messages|tools|prompt\w*|invocation_parameters|token_count|cost|system|request|headers|usage|is_\w+)"
    r"|tool\.(description|parameters|json_schema)|model_request_parameters"
    r"|ai\.(model|operationId|settings|request|telemetry|prompt|usage|schema|response(?!\.text|\.object)))(?![a-z])"
)
_WRAPPERS = ("message", "message_content", "tool_call", "document")
_PREFIXES = {
    "input": ("llm.input_messages.", "gen_ai.prompt."),
    "output": ("llm.output_messages.", "gen_ai.completion."),
}
_COUNTS = {
    "prompt_tokens": ("input_tokens", "prompt_tokens", "prompt", "inputTokens", "promptTokens"),
    "output_tokens": ("output_tokens", "completion_tokens", "completion", "outputTokens", "completionTokens"),
    "cached_tokens": ("cache_read.input_tokens", "cache_read_input_tokens", "prompt_details.cache_read"),
}
_USAGE_PREFIXES = ("gen_ai.usage", "llm.token_count", "ai.usage", "gen_ai.aggregated_usage")
_USAGE_KEYS = {
    name: [f"{prefix}.{key}" for prefix in _USAGE_PREFIXES for key in keys] for name, keys in _COUNTS.items()
}


def kind_of(attributes: Entry) -> Kind:
    stated = label(first(attributes, *_KIND_KEYS)).lower()
    if stated in _KINDS:
        return _KINDS[stated]
    operation = label(attributes.get("ai.operationId"))  # Such as Vercel's `ai.generateText.doGenerate`.
    if not stated and (".do" in operation or not _MARKS_OF_A_MODEL.isdisjoint(attributes)):
        return "other" if "Embed" in operation else "model"
    return "tool" if first(attributes, *_TOOL_NAMES) else "other"


def read_attributes(span: Span, attributes: Entry) -> None:
    texts = {key: value for key, value in attributes.items() if isinstance(value, str)}
    span.losses += redacted(span, texts)
    span.usage = _usage(attributes)
    span.stopped_at_calls = stated_reason(attributes).startswith("tool")
    if span.kind == "model":
        whole = dict(attributes)
        span.history = _messages(span, attributes, "input") or []
        span.output = _messages(span, attributes, "output")
        attributes.pop("output.value", None)  # It is read for the stop reason, even where it repeats the reply.
        if stop := stop_faults(span, whole):
            span.output = [*(span.output or []), *stop]
    else:
        span.given, span.returned = take(attributes, *_GIVEN), take(attributes, *_RETURNED)
    if span.kind == "tool":
        name = take_text(attributes, *_TOOL_NAMES, "traceloop.entity.name") or span.name.removeprefix("execute_tool ")
        span.call = call(take_text(attributes, *_CALL_IDS), name, span.given)
    retrieved = _unflattened(attributes, "retrieval.documents.")
    if retrieved := retrieved or decoded(take(attributes, "gen_ai.retrieval.documents")):
        span.output = [*documents(retrieved)]
        if span.kind == "other":
            span.kind = "retriever"
    skipped = set(filter(_is_skipped, attributes))
    span.rest = leftovers({key: value for key, value in attributes.items() if key not in skipped})
    most = max(map(len, texts.values()), default=0)
    span.longest = [LongText(key, text, key not in skipped) for key, text in texts.items() if len(text) == most]


@lru_cache(2000)
def _is_skipped(key: str) -> bool:
    return bool(_SKIPPED.match(key))


def _usage(attributes: Entry) -> Usage:
    counts = {name: count for name, keys in _USAGE_KEYS.items() if (count := first(attributes, *keys))}
    return usage_of(counts, first(attributes, "llm.cost.total", "gen_ai.usage.cost", "operation.cost"))


def _messages(span: Span, attributes: Entry, side: Literal["input", "output"]) -> Items | None:
    """Read the input or output messages from the first attribute that has them. The others are copies."""
    flat = [_as_message(node, side) for prefix in _PREFIXES[side] for node in _unflattened(attributes, prefix)]
    found = take(attributes, f"gen_ai.{side}.messages") or flat
    if side == "input":
        found = found or take(attributes, "ai.prompt.messages", "gen_ai.input", "gen_ai.prompt")
        raw_key = "gcp.vertex.agent.llm_request"
    else:
        found = found or _vercel_output(attributes) or _any_agent_output(attributes)
        raw_key = "gcp.vertex.agent.llm_response"
    found = found or take(attributes, raw_key, f"langfuse.observation.{side}", f"{side}.value")
    if found in (None, "{}", "[]"):
        return None
    parsed = decoded(found)
    if lacks_text(parsed):
        span.losses += lost(span, "its content was not captured")
    elif parsed is found and is_cut_json(found):
        span.losses += lost(span, f"the JSON of its {side} is cut off")
    return read_messages(parsed if is_message_list(parsed) else found, side)


def _as_message(node: Entry, side: str) -> Entry:
    node.setdefault("role", "user" if side == "input" else "assistant")
    if parts := _numbered(node.pop("contents", None)):
        node["parts"] = parts
    if isinstance(node.get("tool_calls"), dict):
        node["tool_calls"] = _numbered(node["tool_calls"])
    if name := node.pop("function_call_name", None):
        node["function_call"] = {"name": name, "arguments": node.pop("function_call_arguments_json", None)}
    return {"content": None} | node


def _vercel_output(attributes: Entry) -> Entry | None:
    text = take(attributes, "ai.response.text", "ai.response.object", "ai.result.text")
    calls = take(attributes, "ai.response.toolCalls", "ai.result.toolCalls")
    if text is None and calls is None:
        return None
    reasoning = attributes.get("ai.response.reasoning")
    return {"role": "assistant", "content": text, "tool_calls": calls, "reasoning": reasoning}


def _any_agent_output(attributes: Entry) -> object:
    output = take(attributes, "gen_ai.output", "gen_ai.completion")
    found = mappings(decoded(output))
    calls = [{"name": one["tool.name"], "args": one.get("tool.args")} for one in found if "tool.name" in one]
    return {"role": "assistant", "tool_calls": calls} if calls else output


def _unflattened(attributes: Entry, prefix: str) -> list[Entry]:
    """Remove attributes such as `PREFIX.0.message.content`, and return them as `[{"content": ...}]`."""
    tree: Entry = {}
    for key in [key for key in attributes if key.startswith(prefix) and key[len(prefix) :][:1].isdecimal()]:
        *path, leaf = key[len(prefix) :].split(".", 9)
        node = tree
        for part in path:
            if part not in _WRAPPERS:
                node[part] = mapping(node.get(part))
                node = node[part]
        node[leaf] = attributes.pop(key)
    return _numbered(tree) if tree else []


def _numbered(node: object) -> list[Entry]:
    if not isinstance(node, dict):
        return mappings(decoded(node))
    return mappings([node[key] for key in sorted(node, key=lambda key: (len(key), key))])
