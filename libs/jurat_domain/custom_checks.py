"""What a custom check is given, and what its reply means."""

from collections.abc import Collection

from pydantic import BaseModel, JsonValue, StrictBool, ValidationError

from jurat_domain.base import Model, Percent
from jurat_domain.call_failures import call_failed
from jurat_domain.checks.custom import Part
from jurat_domain.checks.spending import Spent
from jurat_domain.checks.unlisted_calls import sign_of_missing_calls
from jurat_domain.examining import undecided
from jurat_domain.record import (
    Record,
    ToolCall,
    ToolResult,
    final_message,
    has_empty_reply,
    is_unobserved,
    ran_by_jurat,
    results_by_call,
)
from jurat_domain.refusals import Refusal
from jurat_domain.results import Opinion
from jurat_domain.scenario import Scenario
from jurat_domain.text import as_text, shorten


class WorkspaceGone(Exception):
    """A check needs the files that the agent left, and they are not kept."""


class CheckedCall(Model):
    name: str
    server: str | None
    arguments: JsonValue
    result: str | None
    succeeded: bool
    """False also if the call has no result."""


class CheckedUsage(Model):
    tokens: int | None
    cost: float | None


class CheckedRun(Model):
    """A run as a custom check sees it."""

    scenario: str
    prompt: str
    answer: str
    steps: Record
    tool_calls: list[CheckedCall]
    vars: dict[str, JsonValue]
    seconds: float | None
    usage: CheckedUsage
    workspace: str | None


def checked_run(scenario: Scenario, record: Record, spent: Spent, workspace: str | None) -> CheckedRun:
    steps = [step for step in record if not ran_by_jurat(step)]
    results = {call: steps[result] for call, result in results_by_call(steps).items()}
    answer = final_message(steps)
    return CheckedRun(
        scenario=scenario.id,
        prompt=next((step.text for step in steps if step.type == "user"), ""),
        answer=answer[1] if answer else "",
        steps=steps,
        tool_calls=[_call(step, results.get(n)) for n, step in enumerate(steps) if isinstance(step, ToolCall)],
        vars=scenario.filled_with,
        seconds=spent.seconds,
        usage=CheckedUsage(tokens=spent.tokens, cost=spent.cost),
        workspace=workspace,
    )


def _call(call: ToolCall, result: object) -> CheckedCall:
    answered = result if isinstance(result, ToolResult) else None
    return CheckedCall(
        name=call.name,
        server=call.server,
        arguments=call.arguments,
        result=answered.text if answered else None,
        succeeded=answered is not None and not call_failed(call, answered),
    )


class _Reply(BaseModel):
    passed: StrictBool
    score: Percent | None = None
    reason: JsonValue = None


def opinion_of(returned: JsonValue, read: Collection[Part], run: CheckedRun) -> Opinion:
    """Read a check's reply. A pass does not stand if it rests on a part of the run that is missing."""
    if not isinstance(returned, bool | dict):
        shown = "nothing" if returned is None else shorten(repr(returned), 200)
        return undecided(f"The check returned {shown}. It must return true, false or a mapping with `passed`.")
    try:
        reply = _Reply.model_validate(returned if isinstance(returned, dict) else {"passed": returned})
    except ValidationError as error:
        return undecided(f"The check's result cannot be read: {Refusal.of(error.errors())}")
    reasoning = as_text(reply.reason or f"The check {'passed' if reply.passed else 'failed'}, and gave no reason.")
    if not reply.passed:
        return Opinion(outcome="failed", cause="check", score=reply.score, reasoning=shorten(reasoning))
    return _unearned(read, run) or Opinion(outcome="passed", score=reply.score, reasoning=shorten(reasoning))


def _unearned(read: Collection[Part], run: CheckedRun) -> Opinion | None:
    reads_only_files = set(read) == {"workspace"} and run.workspace is not None
    if has_empty_reply(run.steps) and not reads_only_files:
        why = "The agent gave no reply, so only a check that reads nothing but its workspace can pass."
        return Opinion(outcome="failed", cause="empty_reply", reasoning=why)
    if "answer" in read and not run.answer:
        return Opinion(outcome="failed", cause="check", reasoning="The check reads the answer, and there is none.")
    if "tool_calls" in read and (sign := sign_of_missing_calls(run.steps)):
        return undecided(f"The check reads the tool calls, and {sign}.")
    if "tool_calls" in read and any(map(is_unobserved, run.steps)):
        return undecided("The check reads the tool calls, and the program claims one that the gateway did not see.")
    return None
