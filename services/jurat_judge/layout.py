"""Formats steps of a record for the judge model. Raise PROMPT_VERSION with any change here.

Avoid double quotes: a small model that copies one into its reply breaks its own JSON.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from jurat_domain.judging.own_words import own_words
from jurat_domain.record import Record, ToolCall, ToolResult, quotable, ran_by_jurat, results_by_call

GAP = "[…]"
PLAIN_NAME = re.compile(r"[\w.-]{1,64}")

_LINE_BREAKS = {ord(character): f"\\u{ord(character):04x}" for character in "\x85\u2028\u2029"}
_SPEAKERS = {
    "user": "user",
    "message": "agent says",
    "reasoning": "agent thinks",
    "document": "retrieved document",
    "other": "other output",
}
_BY_JURAT = "run by Jurat, the test harness, after the agent ended, "
_ECHO = "only an echo of the agent's own words"
_CLAIMED = "reported by the agent, and not confirmed"
_TOGETHER = "sent at the same time as the call before"
_LABELS = (
    r"tool (call|result|error)( of step \d+)?( \([^()]*\))?|agent (says|thinks)|retrieved document|other output|user"
)
_LABEL = re.compile(rf"\A\W*(\d+\.\s*)?({_BY_JURAT})?({_LABELS}):\s*")
_STEP_NUMBERS = re.compile(r"\bsteps? \d{1,7}(?:(?:,? and |, | to |-)\d{1,7}\b)*", re.IGNORECASE)
_JSON = re.compile(r'\A\s*["\[]|\{\s*\\*"')
_ESCAPED_LETTERS = re.compile(r"(?<!\\)(?:\\++u(?!00[0-7])[0-9a-fA-F]{4})+")


class Passage(NamedTuple):
    """A stretch of a step's quotable text. `step` is an index in the record."""

    step: int
    start: int
    end: int


class View:
    """Some steps of a record, numbered from 1. Runs that differ only in other steps read the same."""

    def __init__(self, record: Record, steps: list[int]) -> None:
        self.record, self.steps = record, steps
        self.numbers = {step: number for number, step in enumerate(steps, 1)}
        self.texts = {step: quotable(record[step]) for step in steps}
        self.prompt = 0 if record and record[0].type == "user" else None
        self.result_of = results_by_call(record)
        self.call_of = {result: call for call, result in self.result_of.items()}

    @cached_property
    def whole(self) -> list[Passage]:
        return [self.passage(step) for step in self.steps]

    @cached_property
    def whole_text(self) -> str:
        return self.lay_out(self.whole)

    @cached_property
    def echoes(self) -> set[int]:
        """The calls that only hold or print the agent's own words."""
        return {i for i in self.steps if isinstance(call := self.record[i], ToolCall) and own_words(call).all}

    @cached_property
    def _json_steps(self) -> set[int]:
        """The steps whose own text holds JSON. Parsed arguments do not count: their escapes are the agent's."""
        parsed = {i for i in self.steps if isinstance(getattr(self.record[i], "arguments", None), dict)}
        return {i for i in self.steps if i not in parsed and _JSON.search(self.texts[i])}

    def passage(self, step: int) -> Passage:
        return Passage(step, 0, len(self.texts[step]))

    def lay_out(self, passages: Iterable[Passage]) -> str:
        """Write one step per line, inside a tag named by the lines' hash, so that no step can forge the closing tag."""
        by_step = groupby(merged(passages), lambda passage: passage.step)
        lines = "\n".join(self.line(step, list(stretches)) for step, stretches in by_step)
        tag = f"record-{hashlib.sha256(lines.encode()).hexdigest()[:8]}"
        return f"<{tag}>\n{lines}\n</{tag}>"

    def line(self, index: int, passages: list[Passage]) -> str:
        step, whole = self.record[index], self.texts[index]
        pieces = [whole[passage.start : passage.end] for passage in passages]
        before = [""] if passages[0].start > 0 else []
        after = [""] if passages[-1].end < len(whole) else []
        text = GAP.join([*before, *pieces, *after])
        if "\\u" in text and index in self._json_steps:
            text = _ESCAPED_LETTERS.sub(_unescape, text)
        shown = _call(step, text) if isinstance(step, ToolCall) else _quoted(text)
        line = f"{self.numbers[index]}. {_BY_JURAT if ran_by_jurat(step) else ''}{self._label(index)}: {shown}"
        return line if line.isascii() else line.translate(_LINE_BREAKS)

    def with_record_numbers(self, reasoning: str) -> str:
        """Rewrite the judge's "step 3" to the number that the step has in the whole record."""

        def renumber(number: re.Match[str]) -> str:
            position = int(number[0]) - 1
            return str(self.steps[position] + 1) if 0 <= position < len(self.steps) else number[0]

        return _STEP_NUMBERS.sub(lambda mention: re.sub(r"\d+", renumber, mention[0]), reasoning)

    def _label(self, index: int) -> str:
        step = self.record[index]
        if isinstance(step, ToolCall):
            if step.unobserved:
                return f"tool call ({_CLAIMED})"
            return f"tool call ({_TOGETHER})" if step.same_reply else "tool call"
        if not isinstance(step, ToolResult):
            return _SPEAKERS[step.type]
        label = "tool error" if step.is_error else "tool result"
        call = self.call_of.get(index)
        if call is not None:
            label += f" of step {self.numbers[call]}"
        if call in self.echoes:
            return f"{label} ({_ECHO})"
        return label if step.exit_code is None else f"{label} (exit code {step.exit_code})"


def merged(passages: Iterable[Passage]) -> list[Passage]:
    """Sort the passages, and join those that touch."""
    joined: list[Passage] = []
    for passage in sorted(passages):
        if joined and joined[-1].step == passage.step and joined[-1].end >= passage.start:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, passage.end))
        else:
            joined.append(passage)
    return joined


def strip_label(quote: str) -> str:
    """Remove a prefix such as "3. agent says: ", since a judge may copy the whole line. Write a gap as an ellipsis."""
    return _LABEL.sub("", quote).replace(GAP, "…").strip("… ")


def _unescape(escapes: re.Match[str]) -> str:
    """Decode JSON's escapes of letters, which a model reads badly."""
    return bytes.fromhex(re.sub(r"\\+u", "", escapes[0])).decode("utf-16-be", "replace")


def _call(call: ToolCall, text: str) -> str:
    if not PLAIN_NAME.fullmatch(call.full_name):
        return _quoted(text)
    return re.sub(r'(\\.)|"', lambda found: found[1] or "'", text)


def _quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    if "'" in text and '"' not in text:
        return escaped
    return "'" + escaped[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
