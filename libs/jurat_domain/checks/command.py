"""The check that a shell command worked when it was last run, by the agent or after it."""

import re
from collections.abc import Iterable

from pydantic import Field

from jurat_domain.checks import base
from jurat_domain.checks.base import CheckBase, Finding, Pattern
from jurat_domain.judging.evidence import cite, cite_start
from jurat_domain.record import Record, ran_by_jurat, results_by_call
from jurat_domain.results import Evidence
from jurat_domain.shell.lines import Line, lines_of
from jurat_domain.shell.outcomes import final_states
from jurat_domain.shell.results import Ending, read_ending
from jurat_domain.shell.script import Command, Script, Unreadable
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
        passed_after: Finding | None = None
        for position in reversed(range(len(record))):
            lines = lines_of(record[position])
            is_after = ran_by_jurat(record[position])
            if not lines or (passed_after and not is_after):
                continue
            is_copied = is_after and lines == [self.command_succeeded]
            if not is_copied and not pattern.occurs_in("\n".join(lines)):
                continue
            call = cite_start(record, position)
            ending = read_ending(record, results, position, "\n".join(lines)) if position in results else None
            try:
                line = Line(_joined(lines, ending))
                if is_copied and _is_one_command(line.script):
                    line, targets = _as_a_whole()
                else:
                    targets = pattern.targets(line)
                fault = _fault(line, targets, ending) if targets.ranks or targets.possible else None
            except (Unreadable, RecursionError) as error:
                why = error if isinstance(error, Unreadable) else "it is nested too deeply"
                return Finding(False, f"{subject} is in a line that does not show its success: {why}.", (call,))
            if fault or targets.ranks:
                evidence = [call]
                if ending:
                    evidence.append(cite(record, ending.position, max(0, len(record[ending.position].text) - 300)))
                if fault and passed_after:
                    subject = f"An `after` line that matches “{self.command_succeeded}”"
                finding = Finding(not fault, f"{subject} {fault or 'succeeded'}.", tuple(evidence))
                # The agent fixes nothing between two `after` lines, so a later one cannot make up for an earlier one.
                if fault or not is_after:
                    return finding
                passed_after = passed_after or finding
            mention = mention or (call,)
        if passed_after:
            return passed_after
        if mention:
            hint = "If that line does run it, start the pattern with the program's name."
            return Finding(False, f"No command runs “{self.command_succeeded}”: it is only mentioned. {hint}", mention)
        return Finding(False, f"No command matches “{self.command_succeeded}”.")


def _is_one_command(script: Script) -> bool:
    return isinstance(script, Command) or (script.kind == "not" and isinstance(script.parts[0], Command))


def _as_a_whole() -> tuple[Line, Targets]:
    """Make a one-command stand-in for a line whose own exit code decides, such as `! grep TODO a.py`."""
    line = Line("line")
    return line, Targets(dict.fromkeys(line.invocations, 0), set())


def _joined(lines: list[str], ending: Ending | None) -> str:
    """Join the lines of one call. If each has an exit code of its own, all of them count."""
    if len(lines) > 1 and ending and len(ending.codes) == len(lines):
        return " && ".join(f"(\n{line}\n)" for line in lines)
    return "\n".join(lines)


def _fault(line: Line, targets: Targets, ending: Ending | None) -> str | None:
    """Say why the record does not show that the targets succeeded, or None if it does."""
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
