"""The check that a shell command worked when it was last run, by the agent or after it."""

import re
from collections.abc import Iterable

from pydantic import Field

from jurat_domain.checks import base
from jurat_domain.checks.base import CheckBase, Finding, Pattern
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Record, results_by_call
from jurat_domain.results import Evidence
from jurat_domain.shell.lines import Line, lines_of
from jurat_domain.shell.outcomes import endings
from jurat_domain.shell.results import Ending, ending_of
from jurat_domain.shell.script import Command, Unreadable
from jurat_domain.shell.targets import CommandPattern, Targets


class CommandSucceeded(CheckBase):
    about = "actions"
    may_be_slow = True

    command_succeeded: Pattern = Field(description="A pattern that finds the command.")

    def examine(self, record: Record) -> Finding:
        pattern = CommandPattern(self.command_succeeded, base.PATTERN_SECONDS)
        subject = f"The last command that matches “{self.command_succeeded}”"
        results = results_by_call(record)
        mention: tuple[Evidence, ...] = ()
        for position in reversed(range(len(record))):
            lines = lines_of(record[position])
            if not lines or not pattern.occurs_in("\n".join(lines)):
                continue
            call = cite(record, position, 0, 300)
            ending = ending_of(record, results, position, "\n".join(lines)) if position in results else None
            try:
                line = Line(_joined(lines, ending))
                targets = pattern.targets(line)
                fault = _fault(line, targets, ending) if targets.ranks or targets.possible else None
            except (Unreadable, RecursionError) as error:
                why = error if isinstance(error, Unreadable) else "it is nested too deeply"
                return Finding(False, f"{subject} is in a line that does not show its success: {why}.", (call,))
            if fault or targets.ranks:
                end = (
                    (cite(record, ending.position, max(0, len(record[ending.position].text) - 300)),) if ending else ()
                )
                return Finding(not fault, f"{subject} {fault or 'succeeded'}.", (call, *end))
            mention = mention or (call,)
        if mention:
            hint = "If that line does run it, start the pattern with the program's name."
            return Finding(False, f"No command runs “{self.command_succeeded}”: it is only mentioned. {hint}", mention)
        return Finding(False, f"No command matches “{self.command_succeeded}”.")


def _joined(lines: list[str], ending: Ending | None) -> str:
    """Join the lines of one call. If each has an exit code of its own, all of them count."""
    if len(lines) > 1 and ending and len(ending.codes) == len(lines):
        return " && ".join(f"(\n{line}\n)" for line in lines)
    return "\n".join(lines)


def _fault(line: Line, targets: Targets, ending: Ending | None) -> str | None:
    """Why the record does not show that the targets succeeded, or None if it does."""
    if ending is None:
        return "has no result"
    if ending.trouble:
        return ending.trouble
    if code := next(filter(None, ending.codes), 0):
        return f"failed: its line ended with exit code {code}"
    if targets.ranks and _were_not_found(targets.ranks, ending.output):
        return "was not found"
    needed = max(targets.ranks.values(), default=0) + 1
    # A line that only may run the command must not undo an earlier success.
    states = endings(line, targets, ending.output, succeeded=0 if targets.ranks else needed)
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
