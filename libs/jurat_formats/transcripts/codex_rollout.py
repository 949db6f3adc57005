"""Reads the rollout files that Codex keeps of its sessions."""

import re

from jurat_domain.record import UNSEEN_CALLS, ToolCall
from jurat_domain.replies import reported_fault
from jurat_formats.transcripts import codex_exec, responses
from jurat_formats.transcripts.fields import Entry, first, label, listed, mapping, skip, take, take_all
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import Items, Leftover, Reading
from jurat_formats.transcripts.steps import call, message_of, result, said, text_of
from jurat_formats.transcripts.tokens import usage_of

_READ_LINES = ("response_item", "event_msg")
_SKIPPED_LINES = ("session_meta", "turn_context", "world_state", "compacted", "inter_agent_communication_metadata")
# Bookkeeping, and events that repeat a `response_item` line.
_SKIPPED_EVENTS = re.compile(
    r"token_count|task_started|context_compacted|guardian_assessment|(thread|collab|sub_agent|undo|dynamic_tool)_.*"
    r"|agent_reasoning.*|entered_review_mode|view_image_tool_call|ghost_snapshot|item_started|.*_(begin|end)"
)
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|subagent_notification|turn_aborted"
    r"|user_shell_command|skill|recommended_plugins)>)"
)
_ITEM_CALLS = {"CommandExecution": "exec_command", "FileChange": "apply_patch", "McpToolCall": "mcp_tool_call"}
_REPEATED_ITEMS = ("UserMessage", "AgentMessage", "Reasoning", "Plan", "ContextCompaction")


def recognises(entry: Entry) -> bool:
    return entry.get("type") in (*_READ_LINES, *_SKIPPED_LINES) and isinstance(entry.get("payload"), dict)


def read(entries: list[Entry]) -> list[Reading]:
    lines = [(entry.pop("type"), entry["payload"]) for entry in entries]
    events = [payload for kind, payload in lines if kind == "event_msg"]
    response_items = [payload for kind, payload in lines if kind == "response_item"]
    ends = {label(event.get("call_id")): dict(event) for event in events if label(event.get("type")).endswith("_end")}
    ends.pop("", None)
    called = {label(item.get("call_id")) for item in response_items}
    # Calls made inside the `exec` tool have no `response_item` line, so read them from events.
    calls_in_events = not response_items or any(item.get("name") == "exec" for item in response_items)
    totals = [usage for event in events if (usage := mapping(event.get("info")).get("total_token_usage"))]
    items: Items = [usage_of(totals[-1] if totals else None)]
    for kind, payload in lines:
        if kind == "response_item":
            items += _item(payload, ends.get(label(payload.get("call_id")), {}))
        elif kind == "event_msg":
            call_id = label(payload.get("call_id") or mapping(payload.get("item")).get("id"))
            items += _event(payload, bool(response_items), is_new_call=calls_in_events and call_id not in called)
        else:
            payload.clear()
    if any(isinstance(item, ToolCall) and item.name == "spawn_agent" for item in items):
        items.append(Leftover(UNSEEN_CALLS))
    return [Reading(items)]


def _item(item: Entry, end: Entry) -> Items:
    if item.get("role") == "user":
        item["content"] = [part for part in listed(item.get("content")) if not _INJECTED.match(text_of(part))]
    if "role" in item:
        skip(item, ("usage",))
        return read_message(item)
    if item.get("type") in ("agent_message", "ghost_snapshot"):  # `agent_message` goes to another agent.
        return [*said("reasoning", take_all(item).get("content"))]
    if not responses.is_item(item):
        return []
    if label(item["type"]).endswith("_output"):
        item.update(is_error=_failed(end), exit_code=end.get("exit_code"))
    elif invocation := mapping(end.get("invocation")):
        item.update(name=invocation.get("tool"), server_label=invocation.get("server"), namespace=None)
    return [*responses.steps(item)]


def _failed(end: Entry) -> bool | None:
    if outcome := mapping(end.get("result")):
        return "Err" in outcome or bool(mapping(outcome.get("Ok")).get("isError"))
    return not end["success"] if "success" in end else None


def _event(event: Entry, has_items: bool, is_new_call: bool) -> Items:
    kind = label(event.get("type"))
    if kind in ("user_message", "agent_message", "task_complete"):
        fields = take_all(event)
        text = first(fields, "message", "last_agent_message")
        if fields.get("error"):
            return [reported_fault(text_of(message_of(fields["error"])))]
        if has_items or kind == "task_complete":
            return [] if kind == "user_message" else [Leftover(text_of(text), kind)]
        return [*said("user" if kind == "user_message" else "message", text)]
    if kind in ("error", "turn_aborted"):
        return [reported_fault(f"{kind}: {text_of(first(take_all(event), 'message', 'reason'))}")]
    if kind == "item_completed":
        skip(event, ("type",))
        return _completed(mapping(event.get("item")), is_new_call)
    if not _SKIPPED_EVENTS.fullmatch(kind):
        return []
    fields = take_all(event)
    return _ended_call(fields) if is_new_call else []


def _completed(item: Entry, is_new_call: bool) -> Items:
    kind = label(item.get("type"))
    if kind in _REPEATED_ITEMS or not is_new_call:
        item.clear()
        return []
    skip(item, ("stdout", "stderr", "formatted_output", "parsed_cmd", "process_id", "source", "duration"))
    item["type"] = _ITEM_CALLS.get(kind, kind)
    item["result"] = take(item, "result", "results")
    return codex_exec.read_item(item, completed=True)


def _ended_call(end: Entry) -> Items:
    call_id, invocation, outcome = end.get("call_id"), mapping(end.get("invocation")), mapping(end.get("result"))
    match end.get("type"):
        case "mcp_tool_call_end":
            tool_call = call(call_id, invocation.get("tool"), invocation.get("arguments"), invocation.get("server"))
        case "exec_command_end":
            tool_call = call(call_id, "exec_command", {"command": end.get("command")})
        case "patch_apply_end":
            tool_call = call(call_id, "apply_patch", {"changes": end.get("changes")})
        case "web_search_end":
            tool_call = call(call_id, "web_search", {"query": end.get("query")})
        case _:
            return []
    returned = outcome.get("Err") or mapping(outcome.get("Ok")).get("content")
    output = returned or first(end, "aggregated_output", "stdout")
    return [tool_call, result(call_id, output, _failed(end), end.get("exit_code"))]
