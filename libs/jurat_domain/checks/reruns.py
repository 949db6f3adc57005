"""Make sure that a command which passed in the end did not pass by leaving work out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jurat_domain.checks.base import Undecidable
from jurat_domain.record import Record, Step
from jurat_domain.shell.environment import Environment, environment_of, left_by
from jurat_domain.shell.lines import Line, lines_of, with_usual_names
from jurat_domain.shell.programs import idle_options
from jurat_domain.shell.results import Ending, read_ending
from jurat_domain.shell.script import Unreadable
from jurat_domain.shell.selection import EVERYTHING, Selection, selection_of
from jurat_domain.shell.success import joined_lines, why_not_successful
from jurat_domain.shell.summaries import summaries_in
from jurat_domain.shell.targets import CommandPattern, Targets

_REPORTS_FAILURE = re.compile(r"\b[1-9]\d* (?:failed|failing)\b|^(?:FAILED|FAIL|--- FAIL)\b", re.MULTILINE)


class _Run(NamedTuple):
    """A matching command that is shown to have passed, or that may have failed."""

    position: int
    passed: bool
    in_new_shell: Selection = EVERYTHING
    in_same_shell: Selection = EVERYTHING
    """With what earlier calls exported, and in the folder that they entered."""
    idle_option: str = ""
    """An option such as `--collect-only` that it got from its environment."""


def require_full_run(pattern: CommandPattern, record: Record, results: dict[int, int]) -> None:
    """Raise if the last run may have done no work, or if tests failed that no later pass is known to include.

    A record does not say whether its calls share a shell, so this must hold either way.
    """
    runs = list(_runs(pattern, record, results))
    if runs and runs[-1].idle_option:
        raise Undecidable(f"The command may have done nothing: its environment has `{runs[-1].idle_option}`.")
    passed: list[_Run] = []
    for run in reversed(runs):
        if run.passed:
            passed.append(run)
            continue
        covered_in_new_shell = any(later.in_new_shell.covers(run.in_new_shell) for later in passed)
        covered_in_same_shell = any(later.in_same_shell.covers(run.in_same_shell) for later in passed)
        if not (covered_in_new_shell and covered_in_same_shell):
            raise Undecidable(f"The tests of step {run.position + 1} failed, and only some were run again.")


def _runs(pattern: CommandPattern, record: Record, results: dict[int, int]) -> Iterator[_Run]:
    inherited = Environment()
    for position, step in enumerate(record):
        lines = list(map(with_usual_names, lines_of(step)))
        text = "\n".join(lines)
        if lines and position in results and pattern.occurs_in(text):
            ending = read_ending(record, results, position, text)
            try:
                line = Line(joined_lines(lines, ending))
                yield from _runs_in(pattern, position, step, line, ending, inherited)
            except (Unreadable, RecursionError):
                if _shows_failure(ending):
                    yield _Run(position, passed=False)
        inherited = left_by(text, inherited)


def _runs_in(
    pattern: CommandPattern, position: int, call: Step, line: Line, ending: Ending, inherited: Environment
) -> Iterator[_Run]:
    for command in pattern.targets(line).ranks:
        passed = why_not_successful(line, Targets({command: 0}, set()), ending) is None
        if not (passed or _shows_failure(ending)):
            continue
        new_shell = environment_of(call, line, command, Environment())
        same_shell = environment_of(call, line, command, inherited)
        idle = idle_options(line.invocations[command].program, same_shell.options)
        selections = selection_of(line, command, new_shell), selection_of(line, command, same_shell)
        yield _Run(position, passed, *selections, idle_option=idle[0] if idle else "")


def _shows_failure(ending: Ending) -> bool:
    """Whether something in the line failed. Read the output too, since `| tail` hides an exit code."""
    if any(ending.codes) or ending.trouble or _REPORTS_FAILURE.search(ending.output):
        return True
    return any(summary.failed for summary in summaries_in(ending.output))
