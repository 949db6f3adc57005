"""Check that a shell command succeeded on its last run, by the agent or as a scenario's `after` line."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from pydantic import Field

from jurat_domain.checks import base
from jurat_domain.checks.base import CheckBase, Finding, Pattern, Undecidable
from jurat_domain.judging.evidence import cite, cite_start
from jurat_domain.record import Record, ran_by_jurat, results_by_call
from jurat_domain.results import Evidence
from jurat_domain.shell.lines import Line, folder_of, lines_of, with_usual_names
from jurat_domain.shell.outcomes import final_states
from jurat_domain.shell.results import Ending, read_ending
from jurat_domain.shell.script import Command, Script, Unreadable
from jurat_domain.shell.selection import Selection, selection_of
from jurat_domain.shell.targets import CommandPattern, Targets

_TEST_SUMMARY = re.compile(r"^(?:ok\s.*|(?:Ran|running) \d+ tests?\b)", re.MULTILINE)
_NO_TESTS = re.compile(r"no tests to run| 0 tests")
_STASH = re.compile(r"\bgit stash\b(?: (pop|apply|list|show|drop|clear))?")


class CommandSucceeded(CheckBase):
    about = "actions"
    may_be_slow = True

    command_succeeded: Pattern = Field(description="A pattern that finds the command.")

    def examine(self, record: Record) -> Finding:
        wanted = with_usual_names(self.command_succeeded)
        pattern = CommandPattern(wanted, base.PATTERN_SECONDS)
        subject = f"The last command that matches “{self.command_succeeded}”"
        results = results_by_call(record)
        mention: tuple[Evidence, ...] = ()
        after_line_pass: Finding | None = None
        for position in reversed(range(len(record))):
            lines = list(map(with_usual_names, lines_of(record[position])))
            is_after = ran_by_jurat(record[position])
            if not lines or (after_line_pass and not is_after):
                continue
            is_exact_after_line = is_after and lines == [wanted]
            if not is_exact_after_line and not pattern.occurs_in("\n".join(lines)):
                continue
            call = cite_start(record, position)
            ending = read_ending(record, results, position, "\n".join(lines)) if position in results else None
            try:
                line = Line(_joined(lines, ending))
                if is_exact_after_line and _is_one_command(line.script):
                    line, targets = _placeholder_line()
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
                if fault and after_line_pass:
                    subject = f"An `after` line that matches “{self.command_succeeded}”"
                finding = Finding(not fault, f"{subject} {fault or 'succeeded'}.", tuple(evidence))
                if not fault and not is_after:
                    _require_failed_tests_rerun(pattern, record, results)
                    _require_no_stash(record[:position], line, targets)
                # Keep looking after a passing `after` line: every matching `after` line must succeed.
                if fault or not is_after:
                    return finding
                after_line_pass = after_line_pass or finding
            mention = mention or (call,)
        if after_line_pass:
            return after_line_pass
        if mention:
            hint = "If that line does run it, start the pattern with the program's name."
            return Finding(False, f"No command runs “{self.command_succeeded}”: it is only mentioned. {hint}", mention)
        return Finding(False, f"No command matches “{self.command_succeeded}”.")


def _require_failed_tests_rerun(pattern: CommandPattern, record: Record, results: dict[int, int]) -> None:
    """Raise if a run of tests failed, and no later run that passed is known to include those tests."""
    passed: list[Selection] = []
    for position in sorted(results, reverse=True):
        text = with_usual_names("\n".join(lines_of(record[position])))
        if not pattern.occurs_in(text):
            continue
        with suppress(Unreadable, RecursionError):
            line = Line(text)
            ran = [selection_of(line, command, folder_of(record[position])) for command in pattern.targets(line).ranks]
            if not any(read_ending(record, results, position, text).codes):
                passed += ran
            elif not all(any(later.covers(failed) for later in passed) for failed in ran):
                raise Undecidable(f"The tests of step {position + 1} failed, and only some were run again.")


def _require_no_stash(earlier: Record, line: Line, targets: Targets) -> None:
    """Raise if tests ran while `git stash` had set the agent's changes aside."""
    if not any(selection_of(line, command, "").runs_tests for command in targets.ranks):
        return
    before = [command.source for command in takewhile(lambda each: each not in targets.ranks, line.invocations)]
    actions = _STASH.findall("\n".join([*(text for step in earlier for text in lines_of(step)), *before]))
    if [action for action in actions if action not in ("list", "show")][-1:] == [""]:
        raise Undecidable("The tests ran after `git stash`, so perhaps without the agent's changes.")


def _is_one_command(script: Script) -> bool:
    return isinstance(script, Command) or (script.kind == "not" and isinstance(script.parts[0], Command))


def _placeholder_line() -> tuple[Line, Targets]:
    """Make a one-command line to replace one such as `! grep TODO a.py`, so that only its exit code counts."""
    line = Line("line")
    return line, Targets(dict.fromkeys(line.invocations, 0), set())


def _joined(lines: list[str], ending: Ending | None) -> str:
    """Join one tool call's lines. Use `&&` if each has its own exit code, so that all must succeed."""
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
