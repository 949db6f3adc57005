"""Formats a record for the judge model. Raise PROMPT_VERSION with any change here.

Avoid double quotes: a small model that copies one into its reply breaks its own JSON.
"""

import hashlib
import json
import re
from itertools import pairwise

from jurat_domain.record import Record, Step, ToolCall, ToolResult, quotable, ran_by_jurat, results_by_call

_LINE_BREAKS = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}
_SPEAKERS = {
    "user": "user",
    "message": "agent says",
    "reasoning": "agent thinks",
    "document": "retrieved document",
    "other": "other output",
}
_BY_JURAT = "run by Jurat, the test harness, after the agent ended, "
_LABELS = r"tool (call|result|error)( of step \d+)?|agent (says|thinks)|retrieved document|other output"
_LABEL = re.compile(rf"\A\W*(\d+\.\s*)?({_BY_JURAT})?({_LABELS}):\s*")
_PLAIN_NAME = re.compile(r"[\w.-]{1,64}")
_MAX_NOTES = 8


def lay_out(record: Record, context: str | None) -> str:
    """Write one step per line, inside a tag named by the lines' hash, so that no step can forge the closing tag."""
    calls = {result: call for call, result in results_by_call(record).items()}
    lines = "\n".join(
        f"{i + 1}. {_BY_JURAT if ran_by_jurat(step) else ''}{_line(step, calls.get(i))}"
        for i, step in enumerate(record)
    )
    lines = lines if lines.isascii() else lines.translate(_LINE_BREAKS)
    tag = f"record-{hashlib.sha256(lines.encode()).hexdigest()[:8]}"
    given = f"The agent was given this context:\n{context}\n\n" if context else ""
    return f"{given}<{tag}>\n{lines}\n</{tag}>"


def strip_label(quote: str) -> str:
    """Remove a prefix such as "3. agent says: ", since a judge may copy the whole line."""
    return _LABEL.sub("", quote)


def order_of_calls(record: Record) -> str:
    """Describe the order of tool calls in words, since small models overlook step numbers.

    Quote nothing but plain tool names: this text goes outside the record's protective tag.
    """
    calls = {i: step for i, step in enumerate(record) if isinstance(step, ToolCall) and not ran_by_jurat(step)}
    tools = list(dict.fromkeys(call.full_name for call in calls.values()))
    notes = []
    if 1 < len(tools) <= _MAX_NOTES and all(map(_PLAIN_NAME.fullmatch, tools)):
        notes.append(f"The agent's first tool call was {tools[0]}.")
        notes += [f"It called {later} only after {earlier}." for earlier, later in pairwise(tools)]
    identical_calls: dict[str, list[int]] = {}
    for index, call in calls.items():
        identical_calls.setdefault(quotable(call), []).append(index)
    results = results_by_call(record)
    for first, *_, last in [steps for steps in identical_calls.values() if len(steps) > 1][-_MAX_NOTES:]:
        result = f", and its last result is step {results[last] + 1}" if last in results else ""
        notes.append(f"It repeated the call of step {first + 1}: the last time was step {last + 1}{result}.")
    return " ".join(notes)


def _line(step: Step, call: int | None) -> str:
    if isinstance(step, ToolCall):
        name = step.full_name if _PLAIN_NAME.fullmatch(step.full_name) else _quoted(step.full_name)
        arguments = quotable(step).removeprefix(step.full_name)
        return "tool call: " + name + re.sub(r'(\\.)|"', lambda found: found[1] or "'", arguments)
    if isinstance(step, ToolResult):
        whose = "" if call is None else f" of step {call + 1}"
        return f"tool {'error' if step.is_error else 'result'}{whose}: {_quoted(step.text)}"
    return f"{_SPEAKERS[step.type]}: {_quoted(step.text)}"


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    if "'" in text and '"' not in text:
        return escaped
    return "'" + escaped[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
