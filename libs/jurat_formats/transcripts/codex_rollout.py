"""The rollout files that Codex keeps of its sessions."""

import re

from jurat_domain.record import Record, Transcript
from jurat_formats.transcripts import anthropic, responses
from jurat_formats.transcripts.fields import Entry, first, label, listed, mapping, mappings
from jurat_formats.transcripts.steps import call, result, said, text_of
from jurat_formats.transcripts.tokens import usage_of

_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|subagent_notification|turn_aborted"
    r"|user_shell_command|skill|recommended_plugins)>)"
)


def recognises(entry: Entry) -> bool:
    return entry.get("type") in ("response_item", "event_msg") and isinstance(entry.get("payload"), dict)


def read(entries: list[Entry]) -> Transcript:
    events = [entry["payload"] for entry in entries if entry["type"] == "event_msg"]
    items = [entry["payload"] for entry in entries if entry["type"] == "response_item"]
    ends = {label(event.get("call_id")): event for event in events if label(event.get("type")).endswith("_end")}
    ends.pop("", None)
    called = {label(item.get("call_id")) for item in items}
    # Calls made from within the `exec` tool show only as events.
    wrapped = not items or any(item.get("name") == "exec" for item in items)
    record: Record = []
    for entry in entries:
        payload = entry["payload"]
        if entry["type"] == "response_item":
            record += _item(payload, ends.get(label(payload.get("call_id")), {}))
        elif payload.get("type") in ("user_message", "agent_message") and not items:
            record += said("user" if payload["type"] == "user_message" else "message", payload.get("message"))
        elif wrapped and label(payload.get("call_id")) not in called:
            record += _event(payload)
    totals = [usage for event in events if (usage := mapping(event.get("info")).get("total_token_usage"))]
    return Transcript(record=record, usage=usage_of(totals[-1] if totals else None))


def _item(item: Entry, end: Entry) -> Record:
    content = item.get("content")
    if item.get("role") == "user":
        return anthropic.steps("user", [part for part in listed(content) if not _INJECTED.match(text_of(part))])
    if item.get("role") == "assistant":
        return said("message", [part for part in mappings(content) if "text" in part] or content)
    if not responses.is_item(item):
        return []
    if invocation := mapping(end.get("invocation")):
        item = item | {"name": invocation.get("tool"), "server_label": invocation.get("server"), "namespace": None}
    return responses.steps(item | {"is_error": _failed(end)}, end.get("exit_code"))


def _failed(end: Entry) -> bool | None:
    if outcome := mapping(end.get("result")):
        return "Err" in outcome or bool(mapping(outcome.get("Ok")).get("isError"))
    return not end["success"] if "success" in end else None


def _event(end: Entry) -> Record:
    link, invocation, outcome = end.get("call_id"), mapping(end.get("invocation")), mapping(end.get("result"))
    match end.get("type"):
        case "mcp_tool_call_end":
            made = call(link, invocation.get("tool"), invocation.get("arguments"), invocation.get("server"))
        case "exec_command_end":
            made = call(link, "exec_command", {"command": end.get("command")})
        case "patch_apply_end":
            made = call(link, "apply_patch", {"changes": end.get("changes")})
        case "web_search_end":
            made = call(link, "web_search", {"query": end.get("query")})
        case _:
            return []
    output = (
        outcome.get("Err") or mapping(outcome.get("Ok")).get("content") or first(end, "aggregated_output", "stdout")
    )
    return [made, result(link, output, _failed(end), end.get("exit_code"))]
