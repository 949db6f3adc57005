"""Rewrites LangChain's messages, however they were serialised, as chat messages."""

from jurat_formats.transcripts.fields import Entry, label, listed, mapping, mappings, names, skip, take, take_all
from jurat_formats.transcripts.stops import STOP_KEYS

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "function": "tool", "system": "system"}
_SUMMARY_OPENING = "Here is a summary of the conversation to date:"
_SKIPPED = names("type response_metadata chunk_position example lc_serializable lc_kwargs lc_namespace")


def is_message(entry: Entry) -> bool:
    return _has_class(entry) and _kind(entry) in _ROLES and "content" in _fields(entry) and "message" not in entry


def is_document(value: object) -> bool:
    return not _fields(mapping(value)).keys().isdisjoint(("page_content", "pageContent"))


def is_chunk(entry: Entry) -> bool:
    return _has_class(entry) and _class_name(entry) == "AIMessageChunk"


def is_summary(message: Entry) -> bool:
    """Recognise the message that SummarizationMiddleware puts in the place of those that it removes."""
    source = mapping(message.get("additional_kwargs")).get("lc_source")
    return source == "summarization" or label(message.get("content")).startswith(_SUMMARY_OPENING)


def is_paused_state(state: Entry) -> bool:
    """Recognise a graph's state that ends in calls which were not run, as `interrupt_before` leaves it."""
    messages = mappings(state.get("messages"))
    if not messages or not is_message(messages[-1]) or not any(_kind(message) == "human" for message in messages):
        return False
    last = _fields(messages[-1])
    return bool(last.get("tool_calls") or last.get("invalid_tool_calls"))


def _has_class(entry: Entry) -> bool:
    return "type" in entry or "lc" in entry


def _class_name(entry: Entry) -> str:
    if "lc" in entry and isinstance(path := entry.get("id"), list) and path:
        return label(path[-1])
    return label(entry.get("type"))


def _kind(entry: Entry) -> str:
    return _class_name(entry).removesuffix("Chunk").removesuffix("Message").lower()


def _fields(entry: Entry) -> Entry:
    """Find a message's fields: `dumps` puts them under `kwargs`, and `messages_to_dict` under `data`."""
    return entry if "content" in entry else mapping(entry.get("kwargs") or entry.get("data")) or entry


def rewrite_as_chat(message: Entry) -> None:
    role, fields = _ROLES[_kind(message)], _fields(message)
    if fields is not message:
        fields = take_all(fields)
        skip(message, ("lc", "id"))
        message.update(fields)

    message.setdefault("role", role)
    reply, extra = mapping(message.get("response_metadata")), mapping(message.get("additional_kwargs"))
    blocked = take(mapping(reply.get("prompt_feedback")), "block_reason")
    cut_off = take(mapping(reply.get("incomplete_details")), "reason")
    message["finish_reason"] = cut_off or take(reply, *STOP_KEYS) or (blocked and f"blocked: {blocked}")
    if role == "assistant" and reply.get("status") in ("failed", "incomplete"):
        message["status"] = reply["status"]
    # `additional_kwargs` may repeat the calls. `read_message` merges the duplicates.
    calls = [message.pop("tool_calls", None), message.pop("invalid_tool_calls", None), take(extra, "tool_calls")]
    message["tool_calls"] = [call for some in calls if some for call in listed(some)]
    for key in ("function_call", "refusal", "reasoning_content", "reasoning", "audio"):
        if extra.get(key) and not message.get(key):
            message[key] = extra.pop(key)
    if message["tool_calls"]:
        skip(message, ("tool_call_chunks",))
    skip(message, _SKIPPED)


def as_delta(chunk: Entry) -> Entry:
    """Rewrite a chunk in place as a chat delta. Prefer `tool_call_chunks`: `tool_calls` is only a partial parse."""
    pieces = take(_fields(chunk), "tool_call_chunks")
    rewrite_as_chat(chunk)
    chunk["tool_calls"] = pieces or chunk["tool_calls"]
    return chunk
