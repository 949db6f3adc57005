"""Reads one message in OpenAI's chat format or any of its relatives."""

from jurat_domain.record import UNSEEN_CALLS, Record, ToolCall, ToolResult
from jurat_domain.replies import Fault
from jurat_domain.text import shorten
from jurat_formats.transcripts import langchain
from jurat_formats.transcripts.call_order import mark_one_reply
from jurat_formats.transcripts.calls import read_call, read_result
from jurat_formats.transcripts.fields import Entry, label, listed, mapping, mappings, names, skip, take, take_text
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.parts import is_tool_part, read_content
from jurat_formats.transcripts.reading import NO_USAGE, UNFINISHED, Items, Leftover, ReplyUsage, unreadable
from jurat_formats.transcripts.steps import BLANK, documents, result, said, text_of
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.tokens import take_usage
from jurat_formats.transcripts.values import decoded

CALL_KEYS = ("tool_calls", "toolCalls", "toolInvocations", "function_calls", "tool_call_chunks", "tools_called")
_WHOLE_RUN_KEYS = ("toolInvocations", "tools_called")
_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "model", "ai", "agent", "bot", "chatbot", "gpt"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_PYDANTIC_ROLES = {"request": "user", "response": "assistant"}
_OUTPUT_ACCEPTED = "Final result processed."
_ONLY_COMMENTARY = Fault(cause="agent", message="the last message is commentary, and no final answer follows it")
_CONTENT_KEYS = frozenset(("content", "parts", "text", "function_call", "refusal", *CALL_KEYS))
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking", "thought")
_SKIPPED = names(
    "role type kind name status state phase source agent message_type requestor cache_control logprobs stop_sequence "
    "stop_details instructions provider_options provider_metadata provider_details provider_name provider_url "
    "canonical_system reasoning_details thinking_blocks context_management container raw_data "
    "internal_chat_message_metadata_passthrough"
)
_SKIPPED_IN_INPUT = _SKIPPED | {"usage", "experimental_attachments"}


def is_message(entry: Entry) -> bool:
    if "role" in entry:
        return not _CONTENT_KEYS.isdisjoint(entry)
    return langchain.is_message(entry) or ("parts" in entry and label(entry.get("kind")) in _PYDANTIC_ROLES)


def has_known_role(entry: Entry) -> bool:
    return "role" not in entry or label(entry["role"]).lower() in _ROLES


def unknown_role_fault(role: str) -> Fault:
    return unreadable(f"a message with the role '{shorten(role, 50)}'")


def read_message(message: Entry, default_role: str = "") -> Items:
    """Read and empty a message. Skip system prompts, demonstrations and a simulated user's own tool use."""
    is_langchains = "type" in message and langchain.is_message(message)
    if is_langchains:
        langchain.rewrite_as_chat(message)
    given = label(message.get("role")) or _PYDANTIC_ROLES.get(label(message.get("kind")), default_role)
    role = _ROLES.get(given.lower())
    if role is None:
        return [unknown_role_fault(given), *leftovers(message)]
    if role == "system" or message.get("is_demo") or (role != "assistant" and message.get("requestor") == "user"):
        message.clear()
        return []
    if role == "assistant":
        return _assistant(message)
    retry = _retry_fault(message)
    # The calls and the usage of the summarised messages are lost.
    lost: Items = [Leftover(UNSEEN_CALLS), ReplyUsage()] if is_langchains and langchain.is_summary(message) else []
    steps = _tool(message) if role == "tool" else _user(message)
    skip(message, _SKIPPED_IN_INPUT)
    return [*steps, *retry, *lost, *leftovers(message)]


def _retry_fault(request: Entry) -> Items:
    """Return a fault if Pydantic AI asks the model to try again. It counts only if no reply follows."""
    parts = mappings(request.get("parts"))
    asks_again = any(part.get("part_kind") == "retry-prompt" for part in parts)
    # Another call of the same reply may have given the run's output.
    if asks_again and not any(part.get("content") == _OUTPUT_ACCEPTED for part in parts):
        return [Fault(cause="agent", message="the last reply was rejected, and none follows the retry prompt")]
    return []


def _content_key(message: Entry) -> str:
    if message.get("parts"):
        return "parts"
    return "content" if "content" in message else "text"


def _user(message: Entry) -> Record:
    key = _content_key(message)
    if key == "parts" and isinstance(message.get("content"), str):
        del message["content"]
    # Drop a simulated user's own tool calls.
    if "tool_calls" in message and all(call.get("requestor") == "user" for call in mappings(message["tool_calls"])):
        del message["tool_calls"]
    steps = read_content(message, key, "user")
    if len(steps) == 1 and steps[0].type == "user" and steps[0].text.startswith("<returncode>"):
        return [result(None, steps[0].text)]
    return steps


def _tool(message: Entry) -> Record:
    key = _content_key(message)
    if any(is_tool_part(part) or part.get("type") == "tool_call_response" for part in mappings(message.get(key))):
        return read_content(message, key, "user")
    message["content"] = message.pop(key, None)
    links = take(message, "tool_call_ids")
    artifacts = list(filter(langchain.is_document, mappings(take(message, "artifact"))))
    return [read_result(message, links and listed(links)[0]), *documents(artifacts)]


def _assistant(message: Entry) -> Items:
    usage, thoughts = take_usage(message), _thoughts(message)
    parts = mappings(message.get("parts"))
    is_streaming = bool(parts) and parts[-1].get("state") == "streaming"
    body = read_content(message, _content_key(message), "message")
    if refusal := take_text(message, "refusal"):
        body += said("message", refusal)
    if audio := mapping(message.get("audio")):
        body += said("message", take_text(audio, "transcript"))
        skip(audio, ("data",))
    is_one_text = len(body) == 1 and body[0].type == "message"
    lists_whole_run = not message.keys().isdisjoint(_WHOLE_RUN_KEYS)
    _add_calls(body, message)
    if not lists_whole_run:
        mark_one_reply(body)
    if is_one_text and body[-1].type == "tool_result":
        body.append(body.pop(0))  # Move the text last: it was written after the tool results.
    sources = documents(take(message, "annotations", "citations"))
    answered = any(step.type in ("message", "tool_call") for step in body)
    stop = take_stop_fault(message, answered) or ([UNFINISHED] if is_streaming else [])
    if not stop and message.get("phase") == "commentary" and body and body[-1].type == "message":
        stop = [_ONLY_COMMENTARY]
    skip(mapping(message.get("extra")), ("response",))
    skip(message, _SKIPPED)
    rest = leftovers(message)
    items: Items = [*sources, *thoughts, *body, *([] if answered else [BLANK]), *stop, *rest]
    if not body and (unknown := next((each for each in rest if isinstance(each, Leftover)), None)):
        items.append(unreadable(f"a message of the agent's that has nothing but `{shorten(unknown.field, 80)}`"))
    return [*items, ReplyUsage(**vars(usage)) if usage else NO_USAGE]


def _thoughts(message: Entry) -> Record:
    if message.keys().isdisjoint(_REASONING_KEYS):
        return []
    texts = dict.fromkeys(text_of(take(message, key)) for key in _REASONING_KEYS)
    content = text_of(message.get("content"))
    return [step for text in texts if not content.startswith(text) for step in said("reasoning", text)]


def _add_calls(body: Record, message: Entry) -> None:
    """Add the calls in fields such as `tool_calls`, merging any call that is listed in several places."""
    for key in (*CALL_KEYS, "function_call"):
        if not message.get(key):
            continue
        message[key] = calls = listed(decoded(message[key]))
        for each in calls:
            _merge(body, read_call(each), by_name=key == "function_call")
        calls[:] = mappings(calls)


def _merge(body: Record, steps: Record, by_name: bool) -> None:
    call = steps[0]
    assert isinstance(call, ToolCall)
    candidates = body if call.call_id or by_name else []
    for index, known in enumerate(candidates):
        if isinstance(known, ToolCall) and known.name == call.name and (by_name or known.call_id == call.call_id):
            if known.arguments and known.arguments != call.arguments:
                continue
            body[index] = call if call.call_id else known
            has_result = any(isinstance(step, ToolResult) and step.call_id == call.call_id for step in body)
            if not has_result:
                body += steps[1:]
            return
    body += steps
