"""Decide whether the ending of a line shows that certain of its commands succeeded."""

import re
from collections.abc import Iterable

from jurat_domain.shell.lines import Line
from jurat_domain.shell.outcomes import final_states
from jurat_domain.shell.results import Ending
from jurat_domain.shell.script import Command
from jurat_domain.shell.selection import may_run_tests, runs_tests
from jurat_domain.shell.summaries import Summary, summaries_in
from jurat_domain.shell.targets import Targets
from jurat_domain.text import shorten

_OF_TESTS = re.compile(r"test|spec|check", re.IGNORECASE)


def joined_lines(lines: list[str], ending: Ending | None) -> str:
    """Join one tool call's lines. Use `&&` if each has its own exit code, so that all must succeed."""
    if len(lines) > 1 and ending and len(ending.codes) == len(lines):
        return " && ".join(f"(\n{line}\n)" for line in lines)
    return "\n".join(lines)


def why_not_successful(line: Line, targets: Targets, ending: Ending | None) -> str | None:
    """Say why the record does not show that the targets succeeded, or None if it does."""
    if ending is None:
        return "has no result"
    if ending.trouble:
        return ending.trouble
    if code := next(filter(None, ending.codes), 0):
        return f"failed: its line ended with exit code {code}"
    if targets.ranks and _were_not_found(targets.ranks, ending.output):
        return "was not found"
    if fault := _fault_in_summaries(line, targets, ending.output):
        return fault
    if any("--if-present" in command.argv for command in targets.ranks) and ending.is_silent:
        return "printed nothing, so with `--if-present` it may have run nothing"
    needed = max(targets.ranks.values(), default=0) + 1
    # With only possible targets, start as succeeded, and check that no failure among them is hidden.
    states = final_states(line, targets, ending.output, succeeded=0 if targets.ranks else needed)
    outcomes = {state.succeeded == needed for state in states if state.ok or not ending.codes}
    if outcomes == {True}:
        return None
    if outcomes == {False}:
        return "failed or did not run, though its line went on"
    if not ending.codes:
        return "is not shown to have succeeded: its result states no exit code"
    return "is not shown to have succeeded: its line can end with exit code 0 anyway, as after `|`, `||`, `;` or `&`"


def _fault_in_summaries(line: Line, targets: Targets, output: str) -> str | None:
    """Say so if the output shows that tests failed or that none ran, whatever the exit code."""
    commands = [command for command in (targets.ranks or targets.possible) if may_run_tests(line, command)]
    if not commands or not (summaries := summaries_in(output)):
        return None
    if failure := next((each for each in _own_summaries(line, commands, summaries) if each.failed), None):
        return f"reported failed tests: “{shorten(failure.line.strip('= '), 100)}”"
    texts = [*(command.source for command in commands), *(summary.line for summary in summaries)]
    if any(map(_OF_TESTS.search, texts)) and not any(summary.ran_tests for summary in summaries):
        return "ran no tests"
    return None


def _own_summaries(line: Line, commands: list[Command], summaries: list[Summary]) -> list[Summary]:
    """Leave out the summaries that may be of another run of tests in the line, or from a file that it shows."""
    runs = [command for command in line.invocations if command in commands or runs_tests(line, command)]
    if len(runs) == 1 and not any(call.shows_text for call in line.invocations.values()):
        return summaries
    is_last = runs[-1] in commands and (len(runs) == 1 or runs_tests(line, runs[-1]))
    return summaries[-1:] if is_last else []


def _were_not_found(commands: Iterable[Command], output: str) -> bool:
    if "not found" not in output:
        return False
    names = {command.argv[0] for command in commands if command.words}
    complaints = (
        rf"(?:^|: ){name}: (?:command )?not found|command not found: {name}$" for name in map(re.escape, names)
    )
    return bool(names) and all(re.search(complaint, output, re.MULTILINE) for complaint in complaints)
