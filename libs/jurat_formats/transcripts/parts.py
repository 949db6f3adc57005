"""Reads a message's content: text, or the parts of OpenAI, Anthropic, Bedrock, Gemini and the frameworks."""

from typing import Literal

from jurat_domain.record import Record, ToolCall
from jurat_formats.transcripts import responses
from jurat_formats.transcripts.call_order import StepMarks
from jurat_formats.transcripts.calls import read_call, read_result
from jurat_formats.transcripts.fields import (
    Entry,
    label,
    mapping,
    mappings,
    names,
    skip,
    snake_case,
    take,
    take_all,
    take_text,
)
from jurat_formats.transcripts.steps import call, documents, is_media, result, said, states_other_than_success, text_of

Speaker = Literal["user", "message"]

_TEXTS = ("text", "input_text", "output_text", "refusal", "user_prompt", "guard_content")
_REASONING = ("thinking", "redacted_thinking", "reasoning", "redacted_reasoning", "reasoning_content")
_CALLS = ("tool_use", "tool_call", "tool_call_chunk", "function_call", "dynamic_tool", "tool_invocation")
_RESULTS = ("tool_result", "tool_call_response", "tool_return", "tool_response", "function_response", "tool_error")
_NAME_OR_ID_KEYS = frozenset(("name", "toolName", "tool_name", "tool_use_id", "toolUseId", "toolCallId"))
_SOURCES = ("source", "source_url", "source_document", "search_result")
_SKIPPED_KINDS = ("step_start", "cache_point", "system_prompt")
_SKIPPED = names(
    "type part_kind state index cache_control cache_prompt cache_breakpoint logprobs provider_metadata "
    "provider_options provider_details provider_name thought_signature internal extras"
)
_OPAQUE = names("data encrypted_content redacted_content signature details")
_PAYLOAD = names(
    "data source url uri image_url file file_id file_data file_uri image audio input_audio base64 bytes content "
    "mime_type media_type format detail filename name modality"
)
# Bedrock and Gemini give a part's kind as a key: {"toolUse": {...}}.
_KEYED = names(
    "tool_use tool_result reasoning_content citations_content guard_content cache_point search_result function_call "
    "function_response tool_call tool_response executable_code code_execution_result inline_data file_data image "
    "audio video document"
)
_KIND_BY_KEY = {key: snake_case(key) for key in _KEYED}
_SENTENCE_END = (".", "!", "?", ":")


class _Placeholder(str):
    """Text such as "[image]". It is dropped from a reply that also has real text."""


def read_content(holder: Entry, key: str, speaker: Speaker) -> Record:
    """Read `holder[key]` as steps, joining adjacent text parts into one message."""
    content = holder.get(key)
    if isinstance(content, dict) and _kind_and_fields(content)[0]:
        content = [content]
    if not isinstance(content, list):
        return said(speaker, holder.pop(key, None))
    record: Record = []
    words: list[str] = []
    marks = StepMarks()
    for part in content:
        marks.before_reading(mapping(part))
        found = _read_part(part, speaker) if isinstance(part, dict) else text_of(part)
        if isinstance(found, str):
            words.append(found)
        elif found:
            marks.mark(found)
            record += _joined(words, speaker) + found
            words = []
    content[:] = mappings(content)
    _mark_approval_requests(content, record)
    cited = [source for part in content if part for source in mappings(take(part, "citations", "annotations"))]
    return documents(cited) + record + _joined(words, speaker)


def _mark_approval_requests(unread_parts: list[Entry], record: Record) -> None:
    """Mark the calls for which the Vercel AI SDK asks for approval in a part of its own."""
    requests = [part for part in unread_parts if part.get("type") == "tool-approval-request"]
    call_ids = {label((mapping(part.get("toolCall")) or part).get("toolCallId")) for part in requests}
    for step in record if call_ids else ():
        if isinstance(step, ToolCall) and step.call_id in call_ids:
            step.needs_approval = True


def _joined(words: list[str], speaker: Speaker) -> Record:
    """Join texts into one step. An agent's may be split mid-word, so they get a newline only between sentences."""
    if not words:
        return []
    if speaker == "user":
        return said(speaker, "\n".join(filter(None, words)))
    pieces: list[str] = []
    for word in [word for word in words if word and not isinstance(word, _Placeholder)] or words:
        if pieces and pieces[-1].endswith(_SENTENCE_END) and word[:1].isupper():
            pieces.append("\n")
        pieces.append(word)
    return said(speaker, "".join(pieces))


def is_tool_part(part: Entry) -> bool:
    kind, fields = _kind_and_fields(part)
    return bool(kind) and not _NAME_OR_ID_KEYS.isdisjoint(fields) and kind.endswith(_CALLS + _RESULTS)


def _read_part(part: Entry, speaker: Speaker) -> str | Record:
    """Read a part as text or steps. An unknown part becomes text if it is the user's, or else stays a leftover."""
    kind, fields = _kind_and_fields(part)
    found = _read_kind(kind, fields)
    if found is None:
        return text_of(take_all(part)) if speaker == "user" else []
    skip(part, _SKIPPED)
    return found


def _kind_and_fields(part: Entry) -> tuple[str, Entry]:
    kind = label(part.get("type") or part.get("part_kind"))
    if kind == "tool-invocation":
        return "tool_invocation", mapping(part.get("toolInvocation"))
    if kind:
        return kind.lower().replace("-", "_"), part
    for key, value in part.items():
        if key in _KIND_BY_KEY and isinstance(value, dict):
            return _KIND_BY_KEY[key], value
    if part.get("text") is not None:
        return "reasoning" if part.get("thought") else "text", part
    return "", part


def _read_kind(kind: str, fields: Entry) -> str | Record | None:
    if kind in _TEXTS:
        return text_of(take(fields, "text", "content", "refusal"))
    if "toolCallId" in fields and "state" in fields and "toolName" not in fields and kind.startswith("tool_"):
        # The Vercel AI SDK gives a call of `search` the type `tool-search`.
        fields["toolName"] = take_text(fields, "type")[len("tool-") :]
        return read_call(fields)
    if kind in _REASONING:
        return _reasoning(fields)
    if kind.endswith(_CALLS) and "action" not in fields:
        return read_call(fields)
    if kind.endswith(_RESULTS) or kind == "retry_prompt":
        return [read_result(fields, failed=kind in ("tool_error", "retry_prompt") or None)]
    if responses.is_item(fields):
        return responses.steps(fields)
    if kind == "executable_code":
        return [call(take_text(fields, "id"), "code_execution", take_all(fields))]
    if kind == "code_execution_result":
        failed = states_other_than_success(take(fields, "outcome"))
        return [result(take_text(fields, "id"), take(fields, "output"), failed)]
    if kind == "citations_content":
        return "".join(take_text(piece, "text") for piece in mappings(fields.get("content")))
    if kind in _SOURCES or (kind == "document" and mapping(fields.get("source")).get("type") in ("text", "content")):
        return documents(take_all(fields) | {"type": None})
    if is_media(kind) or kind == "inline_data":
        skip(fields, _PAYLOAD)
        return _Placeholder(f"[{kind}]")
    if kind in _SKIPPED_KINDS:
        skip(fields, ("type", "content", "ttl", "dynamic_ref"))
        return []
    return None


def _reasoning(fields: Entry) -> Record:
    if fields.get("redacted"):
        skip(fields, ("reasoning",))
    holder = mapping(fields.get("reasoningText")) or fields
    texts = [take(holder, key) for key in ("thinking", "reasoning", "summary", "text", "content")]
    skip(fields, _OPAQUE)
    return said("reasoning", "\n".join(filter(None, map(text_of, texts))))
