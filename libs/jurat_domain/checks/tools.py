"""Checks on which tools the agent called."""

import json
import re

from pydantic import Field, JsonValue

from jurat_domain.arguments import includes
from jurat_domain.base import JsonObject
from jurat_domain.call_failures import call_failed
from jurat_domain.checks.base import CheckBase, Finding, ToolName, Undecidable
from jurat_domain.checks.unlisted_calls import sign_of_unlisted_call
from jurat_domain.folding import composed
from jurat_domain.judging.evidence import MAX_QUOTES, cite_start
from jurat_domain.record import Record, Step, ToolCall, ToolResult, is_agents_call, quotable, results_by_call
from jurat_domain.results import Evidence
from jurat_domain.text import shorten


def _calls(record: Record, tool: str, arguments: JsonObject | None = None) -> list[int]:
    return [
        index
        for index, step in enumerate(record)
        if is_agents_call(step) and step.calls_tool(tool) and (not arguments or includes(step.arguments, arguments))
    ]


def _require_no_unlisted_calls(record: Record, tool: str) -> None:
    if tool.isspace():
        raise Undecidable("The check names no tool.")
    if sign := sign_of_unlisted_call(record, tool, len(_calls(record, tool))):
        raise Undecidable(f"Jurat cannot tell how often {tool} was called: {sign}.")


def _succeeded(call: Step, result: Step | None) -> bool:
    return isinstance(call, ToolCall) and isinstance(result, ToolResult) and not call_failed(call, result)


def _resembles(given: JsonValue, wanted: JsonValue) -> bool:
    """Match loosely, ignoring type and case: "A", ["a", "b"] and "a, b" all match a wanted "a"."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(k in given and _resembles(given[k], v) for k, v in wanted.items())
    if isinstance(wanted, list):
        return all(_resembles(given, item) for item in wanted) if wanted else not given
    if isinstance(given, list):
        return any(_resembles(item, wanted) for item in given)
    text = composed(str(given)).casefold()
    return composed(str(wanted)).strip().casefold() in (part.strip() for part in (text, *re.split("[,;]", text)))


def _cite_all(record: Record, steps: list[int]) -> tuple[Evidence, ...]:
    return tuple(cite_start(record, step) for step in steps[:MAX_QUOTES])


def _describe(tool: str, count: int, arguments: JsonObject) -> str:
    times = {0: "never called", 1: "called once"}.get(count, f"called {count} times")
    condition = f" with {json.dumps(arguments, ensure_ascii=False)}" if arguments else ""
    return f"{tool} was {times}{condition}"


class ToolCalled(CheckBase):
    about = "actions"

    tool_called: ToolName = Field(description="The tool's name, or server.name.")
    arguments: JsonObject = Field({}, description="Count only calls that have these arguments.")
    without_error: bool = Field(False, description="Count only calls with a result that is no error.")
    times: int | None = Field(None, ge=1, description="The exact number of calls. By default, at least one.")
    or_more: bool = Field(False, description="More calls than `times` pass too.")

    def examine(self, record: Record) -> Finding:
        calls = _calls(record, self.tool_called, self.arguments)
        if self.without_error:
            results = {call: record[result] for call, result in results_by_call(record).items()}
            calls = [call for call in calls if _succeeded(record[call], results.get(call))]
        is_exact = self.times and not self.or_more
        passed = len(calls) == self.times if is_exact else len(calls) >= (self.times or 1)
        if passed and is_exact:
            _require_no_unlisted_calls(record, self.tool_called)
        summary = _describe(self.tool_called, len(calls), self.arguments)
        if self.without_error:
            summary += " without error"
        if self.times:
            summary += f"; expected {self.times}{' or more' if self.or_more else ''}"
        return Finding(passed, f"{summary}.", _cite_all(record, calls or _calls(record, self.tool_called)))


class ToolNotCalled(CheckBase):
    about = "absence"

    tool_not_called: ToolName
    arguments: JsonObject = Field({}, description="Count only calls that have these arguments.")

    def examine(self, record: Record) -> Finding:
        calls = _calls(record, self.tool_not_called, self.arguments)
        if not calls:
            _require_no_unlisted_calls(record, self.tool_not_called)
            self._require_other_arguments(record)
        summary = _describe(self.tool_not_called, len(calls), self.arguments)
        return Finding(not calls, f"{summary}.", _cite_all(record, calls))

    def _require_other_arguments(self, record: Record) -> None:
        """Raise for a call whose arguments cannot be read, or come close to the forbidden ones."""
        for index in _calls(record, self.tool_not_called):
            given = getattr(record[index], "arguments", None)
            if not isinstance(given, dict) or _resembles(given, self.arguments):
                call = shorten(quotable(record[index]), 200)
                raise Undecidable(f"Jurat cannot tell whether step {index + 1} has these arguments: {call}")


class CalledBefore(CheckBase):
    """Both tools were called, and the agent waited for its first call of one before any call of the other."""

    about = "actions"

    called_before: list[ToolName] = Field(min_length=2, max_length=2, description="[earlier, later]")

    def examine(self, record: Record) -> Finding:
        earlier, later = self.called_before
        first, second = _calls(record, earlier)[:1], _calls(record, later)[:1]
        evidence = _cite_all(record, sorted(first + second))
        if not first or not second:
            return Finding(False, f"{later if first else earlier} was never called.", evidence)
        if first >= second:
            return Finding(False, f"{earlier} was called only after {later}.", evidence)
        result = results_by_call(record).get(first[0])
        calls_since = filter(is_agents_call, record[first[0] + 1 : second[0] + 1])
        in_one_reply = all(call.same_reply for call in calls_since)
        if in_one_reply and result is None:
            # Some agents report all the calls of a run in their last message.
            raise Undecidable(f"One message lists {earlier} and {later}, so the agent may have called both at once.")
        if in_one_reply or (result is not None and result > second[0]):
            return Finding(False, f"The agent called {later} without waiting for the result of {earlier}.", evidence)
        _require_no_unlisted_calls(record, later)
        return Finding(True, f"{earlier} was called before {later}.", evidence)
