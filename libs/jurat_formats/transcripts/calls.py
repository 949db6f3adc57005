"""Reads a tool call or a tool result, under the field names of any provider or framework."""

from jurat_domain.record import Record, ToolResult
from jurat_formats.transcripts.fields import Entry, first, label, mapping, names, skip, take, take_text
from jurat_formats.transcripts.steps import call, message_of, result, states_other_than_success

ID_KEYS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
NAME_KEYS = ("name", "toolName", "tool_name", "function_name", "function", "tool")

_ARGUMENTS = ("arguments", "args", "input", "tool_input", "tool_args", "parameters", "input_parameters")
_OUTPUTS = ("output", "result", "response", "content")
_SKIPPED = names(
    "type index state step status caller requestor view tool_type tool_kind tool_call_type dynamic title "
    "provider_executed "
    "provider_metadata provider_options call_provider_metadata result_provider_metadata cache_control origin"
)
# A result repeats the name and the arguments of its call.
_SKIPPED_IN_RESULT = _SKIPPED.union(NAME_KEYS, _ARGUMENTS)
_ENDED = ("result", "output-available", "error", "failed", "failure", "denied", "output-error", "output-denied")
_AWAITS_APPROVAL = ("approval-requested", "approval-responded")
_VERCEL_OUTPUTS = ("text", "json", "content", "error-text", "error-json", "execution-denied")


def read_call(value: object) -> Record:
    if not isinstance(value, dict):  # Text is the tool's name. Anything else is an unnamed tool's arguments.
        return [call(None, value, None if label(value) else value)]
    inner = mapping(value.get("function")) or mapping(value.get("custom")) or value
    name = take_text(inner, *NAME_KEYS) or take_text(value, *NAME_KEYS)
    call_id, server = take_text(value, *ID_KEYS), take_text(value, "server_name", "server_label")
    tool_call = call(call_id, name, take(inner, *_ARGUMENTS, "rawInput"), server)
    if value.get("state") in _AWAITS_APPROVAL:
        tool_call.needs_approval = True
    record: Record = [tool_call]
    if _has_outcome(value):
        record.append(read_result(value, call_id))
    skip(value, _SKIPPED)
    return record


def _has_outcome(entry: Entry) -> bool:
    has_output = first(entry, *_OUTPUTS, "error", "errorText") is not None
    return has_output or entry.get("state") in _ENDED


def read_result(entry: Entry, call_id: object = None, failed: object = None) -> ToolResult:
    call_id = call_id or take_text(entry, *ID_KEYS)
    content, error = take(entry, *_OUTPUTS), take(entry, "error", "errorText")
    flag = take(entry, "is_error", "isError")
    outcomes = [entry.pop(key) for key in ("status", "state", "outcome") if key in entry]
    inner = mapping(content)
    kind = label(inner.get("type"))
    if kind in _VERCEL_OUTPUTS and ("value" in inner or kind == "execution-denied"):
        content = inner.get("value", inner)
    has_failed_status = entry.get("success") is False or any(map(states_other_than_success, outcomes))
    if error or has_failed_status or "error" in kind or "denied" in kind:
        failed = True
    if not content and not isinstance(error, bool | None):
        content = message_of(error)
    exit_code = take(entry, "exit_code", "exitCode", "returncode")
    found = result(call_id, content, failed or flag, inner.get("return_code", exit_code))
    if not found.call_id:
        found.tool = take_text(entry, *NAME_KEYS) or None
    skip(entry, _SKIPPED_IN_RESULT)
    return found
