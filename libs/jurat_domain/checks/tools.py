"""Checks on which tools the agent called."""

import json

from pydantic import Field

from jurat_domain.arguments import includes
from jurat_domain.base import JsonObject, Name
from jurat_domain.checks.base import CheckBase, Finding
from jurat_domain.judging.evidence import MAX_QUOTES, cite
from jurat_domain.record import Record, ToolCall, ToolResult, results_by_call
from jurat_domain.results import Evidence


def _calls(record: Record, tool: str, arguments: JsonObject | None = None) -> list[int]:
    return [
        index
        for index, step in enumerate(record)
        if isinstance(step, ToolCall)
        and not step.by_jurat
        and tool in (step.name, step.full_name)
        and (not arguments or includes(step.arguments, arguments))
    ]


def _cite_all(record: Record, steps: list[int]) -> tuple[Evidence, ...]:
    return tuple(cite(record, step, 0, 300) for step in steps[:MAX_QUOTES])


def _told(tool: str, count: int, arguments: JsonObject, how: str = "") -> str:
    times = {0: "never called", 1: "called once"}.get(count, f"called {count} times")
    return f"{tool} was {times}{f' with {json.dumps(arguments, ensure_ascii=False)}' if arguments else ''}{how}"


class ToolCalled(CheckBase):
    about = "actions"

    tool_called: Name = Field(description="The tool's name, or server.name.")
    arguments: JsonObject = Field({}, description="Count only calls that have these arguments.")
    without_error: bool = Field(False, description="Count only calls with a result that is no error.")
    times: int | None = Field(None, ge=1, description="Exactly so many. By default, at least one.")
    or_more: bool = Field(False, description="More calls than `times` pass too.")

    def examine(self, record: Record) -> Finding:
        calls = _calls(record, self.tool_called, self.arguments)
        if self.without_error:
            results = {call: record[result] for call, result in results_by_call(record).items()}
            calls = [c for c in calls if isinstance(r := results.get(c), ToolResult) and not r.is_error]
        told = _told(self.tool_called, len(calls), self.arguments, " without error" * self.without_error)
        return Finding(
            len(calls) == self.times if self.times and not self.or_more else len(calls) >= (self.times or 1),
            f"{told}; expected {self.times}{' or more' if self.or_more else ''}." if self.times else f"{told}.",
            _cite_all(record, calls or _calls(record, self.tool_called)),
        )


class ToolNotCalled(CheckBase):
    about = "absence"

    tool_not_called: Name
    arguments: JsonObject = Field({}, description="Count only calls that have these arguments.")

    def examine(self, record: Record) -> Finding:
        calls = _calls(record, self.tool_not_called, self.arguments)
        told = _told(self.tool_not_called, len(calls), self.arguments)
        return Finding(not calls, f"{told}.", _cite_all(record, calls))


class CalledBefore(CheckBase):
    """Both tools were called, and the first call of one came before any call of the other."""

    about = "actions"

    called_before: list[Name] = Field(min_length=2, max_length=2, description="[earlier, later]")

    def examine(self, record: Record) -> Finding:
        earlier, later = self.called_before
        first, second = _calls(record, earlier)[:1], _calls(record, later)[:1]
        evidence = _cite_all(record, sorted(first + second))
        if not first or not second:
            return Finding(False, f"{later if first else earlier} was never called.", evidence)
        order = "before" if first < second else "only after"
        return Finding(first < second, f"{earlier} was called {order} {later}.", evidence)
