"""Reads the events of OpenHands: actions and observations, and those of its Software Agent SDK."""

from jurat_domain.record import ToolCall
from jurat_domain.replies import reported_fault
from jurat_formats.transcripts.call_order import is_later_call
from jurat_formats.transcripts.calls import read_call
from jurat_formats.transcripts.fields import (
    Entry,
    first,
    label,
    listed,
    mapping,
    mappings,
    names,
    skip,
    take,
    take_all,
    take_text,
)
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import Items, Reading
from jurat_formats.transcripts.steps import BLANK, call, result, said, text_of
from jurat_formats.transcripts.tokens import usage_of
from jurat_formats.transcripts.values import decoded

_HOLDERS = ("history", "trajectory", "events", "items")
_SKIPPED_KINDS = {
    *("system", "start", "null", "pause", "resume", "stop", "change_agent_state", "agent_state_changed", "recall"),
    *("condensation", "condensation_request", "condense", "loop_recovery", "loop_detection"),
    *("SystemPromptEvent", "ConversationStateUpdateEvent", "Condensation", "CondensationRequest", "PauseEvent"),
    *("CondensationSummaryEvent", "LLMCompletionLogEvent", "StreamingDeltaEvent", "TokenEvent", "HookExecutionEvent"),
}
_SDK_KINDS = ("ActionEvent", "MessageEvent", "ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_SKIPPED = names(
    "kind source timeout llm_metrics thinking_blocks responses_reasoning_item security_risk critic_result summary "
    "activated_skills extended_content sender classification rejection_source cause"
)
_RECORD_SKIPPED = names("instance instruction metadata metrics test_result report attempt")
_ARGUMENTS_SKIPPED = names("confirmation_state security_risk hidden blocking impl_source wait_for_response")


def recognises(entry: Entry) -> bool:
    if _is_event(entry):
        return True
    return not entry.keys().isdisjoint(_HOLDERS) and any(map(_is_event, _events(entry)[:5]))


def _is_event(entry: Entry) -> bool:
    if isinstance(entry.get("action"), str) and isinstance(entry.get("args"), dict):
        return entry.get("source") in ("agent", "user", "environment")
    if isinstance(entry.get("observation"), str):
        return "extras" in entry or ("source" in entry and "content" in entry)
    kind = label(entry.get("kind"))
    return "source" in entry and (kind.endswith("Event") or kind in _SKIPPED_KINDS or kind in _SDK_KINDS)


def _events(record: Entry) -> list[Entry]:
    """List a record's events, flattening the `[action, observation]` pairs of older records."""
    held = first(record, *_HOLDERS)
    return [event for each in listed(held) for event in mappings(each)] if held else []


def read(entries: list[Entry]) -> list[Reading]:
    events = list(filter(_is_event, entries))
    records = [entry for entry in entries if not _is_event(entry)]
    runs = [Reading(_read_events(events))] if events else []
    for record in records:
        name, error = label(record.get("instance_id")), take(record, "error")
        items = _read_events(_events(record)) + ([reported_fault(text_of(error))] if error else [])
        skip(record, _RECORD_SKIPPED)
        runs.append(Reading(items + leftovers(record), name))
    return runs


def _read_events(events: list[Entry]) -> Items:
    items: Items = []
    metrics = [event["llm_metrics"] for event in events if isinstance(event.get("llm_metrics"), dict)]
    for event in events:
        kind = label(first(event, "kind", "action", "observation"))
        if kind in _SKIPPED_KINDS:
            extras = mapping(take_all(event).get("extras"))
            if extras.get("agent_state") == "error":
                items.append(reported_fault(text_of(extras.get("reason"))))
        elif "kind" in event:
            items += _sdk_event(event, kind)
        elif "action" in event:
            items += _action(event, kind)
        elif "observation" in event:
            items += _observation(event, kind)
    if metrics:
        items.append(usage_of(metrics[-1].get("accumulated_token_usage"), metrics[-1].get("accumulated_cost")))
    return items


def _action(event: Entry, kind: str) -> Items:
    arguments, metadata = mapping(event.get("args")), mapping(take(event, "tool_call_metadata"))
    shown, is_users = take(event, "message"), event.get("source") == "user"
    skip(event, (*_SKIPPED, "action"))
    skip(arguments, _ARGUMENTS_SKIPPED)
    if kind == "message":
        skip(arguments, ("image_urls", "file_urls"))
        text = take(arguments, "content") or shown
        return [*said("user", text)] if is_users else [*(said("message", text) or [BLANK])]
    items: Items = [*said("reasoning" if kind == "think" else "message", take(arguments, "thought"))]
    if kind == "finish":
        answer = take(arguments, "final_thought") or take(mapping(arguments.get("outputs")), "content")
        skip(arguments, ("task_completed",))
        return [*items, *said("message", answer or (None if items else shown))]
    if kind == "call_tool_mcp":
        kind, given = take_text(arguments, "name"), take(arguments, "arguments")
    else:
        given = take_all(arguments)
    tool_call = call(event.get("id"), metadata.get("function_name") or kind, _model_arguments(metadata) or given)
    tool_call.same_reply = is_later_call(metadata.get("tool_call_id"), _model_replies(metadata))
    return [*items, tool_call]


def _model_replies(metadata: Entry) -> list[Entry]:
    choices = mappings(mapping(metadata.get("model_response")).get("choices"))
    return [mapping(choice.get("message")) for choice in choices]


def _model_arguments(metadata: Entry) -> object:
    """Return the arguments as the model wrote them, before OpenHands rewrote them as the action's `args`."""
    for reply in _model_replies(metadata):
        for each in mappings(reply.get("tool_calls")):
            if each.get("id") == metadata.get("tool_call_id"):
                return decoded(mapping(each.get("function")).get("arguments"))
    return None


def _observation(event: Entry, kind: str) -> Items:
    cause, content, extras = take(event, "cause"), take(event, "content"), mapping(take(event, "extras"))
    failed = True if kind in ("error", "user_rejected") or event.get("success") is False else None
    exit_code = first(mapping(extras.get("metadata")) | extras, "exit_code")
    skip(event, (*_SKIPPED, "observation", "message", "tool_call_metadata"))
    return [result(cause, content, failed, exit_code)]


def _sdk_event(event: Entry, kind: str) -> Items:
    items: Items
    if kind == "MessageEvent":
        items = read_message(mapping(event.get("llm_message")), label(event.get("source")))
    elif kind == "ActionEvent":
        items = _sdk_action(event)
    elif kind in _SDK_KINDS:
        found, error = mapping(take(event, "observation")), take(event, "error", "rejection_reason")
        failed = True if error or found.get("timeout") else found.get("is_error")
        content = error or first(found, "content", "output") or found
        is_finish = take_text(event, "tool_name") == "finish"
        items = [] if is_finish else [result(take(event, "tool_call_id"), content, failed, found.get("exit_code"))]
    elif kind == "ConversationErrorEvent":
        items = [reported_fault(f"{take(event, 'code')}: {take(event, 'detail')}")]
    else:
        return []
    skip(event, _SKIPPED)
    return items


def _sdk_action(event: Entry) -> Items:
    items: Items = [*said("reasoning", take(event, "reasoning_content")), *said("message", take(event, "thought"))]
    action = {key: value for key, value in mapping(take(event, "action")).items() if key != "kind"}
    event["tool_call"] = written = mapping(event.get("tool_call"))
    written.setdefault("id", event.get("tool_call_id"))
    written.setdefault("name", take_text(event, "tool_name"))
    if "function" not in written:
        written.setdefault("arguments", action)
    tool_call = read_call(written)[0]
    if isinstance(tool_call, ToolCall) and tool_call.name == "finish":
        answer = mapping(tool_call.arguments).get("message", action.get("message"))
        return [*items, *(said("message", answer) or [BLANK])]
    return [*items, tool_call]
