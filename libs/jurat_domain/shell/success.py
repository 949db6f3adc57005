"""Decide whether the ending of a line shows that certain of its commands succeeded."""

import re
from collections.abc import Iterable

from jurat_domain.shell.lines import Line
from jurat_domain.shell.outcomes import final_states
from jurat_domain.shell.results import Ending
from jurat_domain.shell.script import Command
from jurat_domain.shell.targets import Targets

_TEST_SUMMARY = re.compile(r"^(?:ok\s.*|(?:Ran|running) \d+ tests?\b)", re.MULTILINE)
_NO_TESTS = re.compile(r"no tests to run| 0 tests")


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
    if (summaries := _TEST_SUMMARY.findall(ending.output)) and all(map(_NO_TESTS.search, summaries)):
        return "ran no tests"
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


def _were_not_found(commands: Iterable[Command], output: str) -> bool:
    if "not found" not in output:
        return False
    names = {command.argv[0] for command in commands if command.words}
    complaints = (
        rf"(?:^|: ){name}: (?:command )?not found|command not found: {name}$" for name in map(re.escape, names)
    )
    return bool(names) and all(re.search(complaint, output, re.MULTILINE) for complaint in complaints)
