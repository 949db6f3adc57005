"""Reads program output or a log, in which JSON values are mixed with other lines."""

import json
from dataclasses import dataclass, field

from jurat_domain.replies import Fault
from jurat_formats.transcripts.fields import label, mapping
from jurat_formats.transcripts.formats import Source, is_known
from jurat_formats.transcripts.lines import fences_in, is_only_logs, split_logs, unread_messages
from jurat_formats.transcripts.literals import with_literals_as_json
from jurat_formats.transcripts.messages import has_known_role, unknown_role_fault
from jurat_formats.transcripts.reading import (
    Items,
    Leftover,
    Reading,
    ended_by_done,
    last_message,
    unreadable,
    with_answer,
)
from jurat_formats.transcripts.steps import said
from jurat_formats.transcripts.streams.vercel import data_stream_as_json_lines
from jurat_formats.transcripts.values import Found, decoded, values_in


@dataclass
class Printed:
    source: Source = field(default_factory=Source)
    gaps: list[str] = field(default_factory=list)
    """The text before, between and after the values that are in a known format."""
    broken: Fault | None = None
    """The fault for the first malformed JSON value that starts a line or is in a known format."""
    broken_line: int = 0
    """The line number for `broken`, or 0 if the text is only cut off at its end, after a readable value."""
    unknown_role: Fault | None = None
    """The fault for a value that has `content` and an unknown `role`. It counts only among other messages."""

    def runs(self) -> list[Reading]:
        """Read the values as runs. Other text becomes leftovers, or the answer if the run has no final message."""
        if not self.source:
            return []
        runs = self.source.read()
        parts = [split_logs(gap) for gap in self.gaps if not gap.isspace() and gap]
        prose = [text for text, _ in parts if text]
        unread = self.broken or next(filter(None, map(unread_messages, prose)), None)
        if self.source.is_conversation:
            unread = unread or self.unknown_role
        if "data: [DONE]" in self.gaps[-1]:
            runs = [Reading(ended_by_done(run.items), run.name) for run in runs]
        if prose and len(runs) == 1 and self.source.is_conversation and not unread and not last_message(runs[0].items):
            runs = [Reading(with_answer(runs[0].items, said("message", self._take_answer(prose, runs[0].items))))]
        rest: Items = [sign for _, logs in parts for sign in logs]
        rest += (Leftover(_unescaped(text)) for text in prose)
        return [Reading([*run.items, *rest, *filter(None, [unread])], run.name) for run in runs]

    def _take_answer(self, prose: list[str], items: Items) -> str:
        """Pop the last piece of prose if it follows all the JSON, or if the JSON holds no message."""
        if is_only_logs(prose[-1]):
            return ""
        has_message = any(last_message([item]) for item in items)
        return prose.pop() if split_logs(self.gaps[-1])[0] or not has_message else ""


def scan(text: str) -> Printed:
    """Find the JSON values of known formats. JSON in a code fence is an example, and stays text."""
    text = with_literals_as_json(data_stream_as_json_lines(text), is_known)
    printed = Printed()
    fences = fences_in(text)[::-1]
    at = 0
    for found in values_in(text):
        while fences and fences[-1][1] <= found.start:
            fences.pop()
        if fences and fences[-1][0] <= found.start:
            continue
        if not found.whole and not printed.broken:
            _note_broken(printed, text, found)
        if _is_worth_reading(found) and printed.source.add(found.value):
            printed.gaps.append(text[at : found.start])
            at = found.end
        elif "content" in mapping(found.value) and not has_known_role(mapping(found.value)):
            printed.unknown_role = unknown_role_fault(label(mapping(found.value)["role"]))
    printed.gaps.append(text[at:])
    return printed


def _is_worth_reading(found: Found) -> bool:
    """Accept malformed JSON only if it has tool calls, since its message text may be incomplete."""
    return found.whole or any(key in json.dumps(found.value) for key in ("tool_", "function_call", "toolCall"))


def _note_broken(printed: Printed, text: str, found: Found) -> None:
    lead = text[max(0, found.start - 200) : found.start].rpartition("\n")[2]
    if lead.strip() in ("", "data:") or is_known(found.value):
        line = text.count("\n", 0, found.end) + 1
        printed.broken = unreadable(f"the JSON at line {line}, which is broken, cut off or nested too deeply")
        printed.broken_line = line if not printed.source or "}" in text[found.end :] else 0


def _unescaped(text: str) -> str:
    value = decoded(text) if "\\u" in text else text
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
