"""Finds a cut or a failure that a reply states, in any format and for any kind of agent."""

import json
import re

from jurat_domain.replies import Fault, reported_fault, stop_fault
from jurat_formats.transcripts.fields import Entry, first, label, mapping, names, take_text
from jurat_formats.transcripts.reading import WAITING, Items

_NESTED_STOP_KEYS = sorted(names("finish_reason stop_reason done_reason completion_reason"))
STOP_KEYS = (
    *("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "termination_reason", "stop_type"),
    *("completion_reason", "completionReason"),
)
GUARDRAIL_KEY = "amazon-bedrock-guardrailAction"
_NOT_ABOUT_THE_REPLY = re.compile(
    r"tool|call|^arg|step|attempt|history|source|doc|context|citation|search|input|prompt", re.IGNORECASE
)
_PLAIN_KEYS = frozenset(("role", "content", "parts", "tool_calls", "id", "name", "type", "model"))
_ERROR_KEYS = ("error", "errors", "error_message", "errorMessage", "exception", "parsing_error", "__error__")
_METADATA = ("metadata", "meta")
# "cancelled" is left out, since an order may be.
_FAILED = re.compile(r"(?:\w+_)?error(?:ed)?|fail(?:ed|ure)?|timed?[_ -]?out|aborted|crashed|5\d\d")
_CUT_OFF = re.compile(r"incomplete|interrupted|suspended|truncated|max_\w+")
_FAILURE_FLAGS = sorted(names("is_error has_error failed timed_out"))
_NO_SUCCESS = Fault(
    cause="unreadable",
    message="Jurat cannot tell whether the agent failed: `success` or `ok` is false beside the answer. If that is your "
    "own data, nest it under another key",
)
_MAX_DEPTH = 6


def take_stop_fault(entry: Entry, has_text: bool = True, *, is_reply: bool = True) -> Items:
    """Remove the stop reason from `entry`, and return a fault if it says that the reply was cut off or failed.

    Unless `is_reply`, the entry may be data, whose `status` and `error` say nothing about the agent.
    """
    if entry.keys() <= _PLAIN_KEYS:
        return []
    reasons = _nested_reasons(entry, 0)
    if not entry.keys().isdisjoint(STOP_KEYS):
        reasons.insert(0, take_text(entry, *STOP_KEYS))
    reasons.append(label(entry.get("native_finish_reason")))
    if entry.get(GUARDRAIL_KEY) == "INTERVENED":
        reasons.append("guardrail_intervened")
    faults: list[Fault | None] = [stop_fault(reason, has_text) for reason in reasons if reason]
    if is_reply:
        faults.append(_status_fault(entry))
        faults += (_status_fault(mapping(entry[key])) for key in _METADATA if key in entry)
    fault = next(filter(None, faults), None)
    return [fault] if fault else []


def _nested_reasons(value: object, depth: int) -> list[str]:
    """List the stop reasons inside a value, such as `meta.finish_reason`. Of a list, read only both ends."""
    if not value or depth > _MAX_DEPTH:
        return []
    if isinstance(value, list):
        ends = value if len(value) == 1 else (value[0], value[-1])
        return [reason for end in ends for reason in _nested_reasons(end, depth + 1)]
    entry = mapping(value)
    reasons = ["truncated"] if entry.get("truncated") is True else []
    if depth:
        reasons.append(label(first(entry, *_NESTED_STOP_KEYS, "unified")))
    for key, inner in entry.items():
        if inner and isinstance(inner, (dict, list)) and not _NOT_ABOUT_THE_REPLY.search(key):
            reasons += _nested_reasons(inner, depth + 1)
    return reasons


def error_code(entry: Entry) -> str:
    """Read an `errorCode`, as in an event of Google's ADK. Some codes stand for success."""
    code = label(first(entry, "errorCode", "error_code") or "")
    return "" if code.upper() in ("0", "200", "OK", "SUCCESS", "NONE", "STOP") else code


def _status_fault(entry: Entry) -> Fault | None:
    if code := error_code(entry):
        detail = label(first(entry, "errorMessage", "error_message"))
        return reported_fault(f"{code} {detail}".strip())
    if error := next(filter(None, map(entry.get, _ERROR_KEYS)), None):
        return reported_fault(error if isinstance(error, str) else json.dumps(error, ensure_ascii=False))
    if entry.get("__interrupt__") or entry.get("interrupts"):
        return WAITING
    if entry.get("blocked") is True:
        return stop_fault("blocked")
    if flag := next((key for key in _FAILURE_FLAGS if entry.get(key) is True), None):
        return reported_fault(f"its {flag} is true")
    if isinstance(number := entry.get("code"), int) and 500 <= number < 600:
        return reported_fault(f"its code is {number}")
    if entry.get("success") is False or entry.get("ok") is False:
        return _NO_SUCCESS
    for key in ("status", "state", "status_code", "statusCode"):
        if status := label(entry.get(key)).lower():
            if _CUT_OFF.fullmatch(status):
                return Fault(cause="agent", message=f"the reply was cut off ({status})")
            if _FAILED.fullmatch(status) and status != "no_error":
                return reported_fault(f"its {key} is {status}")
    return None
