"""Check that a shell command succeeded on its last run, by the agent or as a scenario's `after` line."""

import re
from itertools import takewhile

from pydantic import Field

from jurat_domain.changes.steps import RESTORED, files_under
from jurat_domain.checks import base
from jurat_domain.checks.base import CheckBase, Finding, Pattern, Undecidable
from jurat_domain.checks.other_runs import require_no_other_failure
from jurat_domain.checks.reruns import require_full_run
from jurat_domain.judging.evidence import cite, cite_start
from jurat_domain.record import Record, ran_by_jurat, results_by_call
from jurat_domain.results import Evidence
from jurat_domain.shell.lines import Line, lines_of, with_usual_names
from jurat_domain.shell.results import read_ending
from jurat_domain.shell.script import Command, Script, Unreadable
from jurat_domain.shell.selection import runs_tests
from jurat_domain.shell.success import joined_lines, why_not_successful
from jurat_domain.shell.targets import CommandPattern, Targets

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
        failed_without: list[str] = []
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
                line = Line(joined_lines(lines, ending))
                if is_exact_after_line and _is_one_command(line.script):
                    line, targets = _placeholder_line()
                else:
                    targets = pattern.targets(line)
                fault = why_not_successful(line, targets, ending) if targets.ranks or targets.possible else None
            except (Unreadable, RecursionError) as error:
                why = error if isinstance(error, Unreadable) else "it is nested too deeply"
                return Finding(False, f"{subject} is in a line that does not show its success: {why}.", (call,))
            if fault and (restored := files_under(RESTORED, record[position])):
                failed_without = restored
            elif fault or targets.ranks:
                evidence = [call]
                if ending:
                    evidence.append(cite(record, ending.position, max(0, len(record[ending.position].text) - 300)))
                if fault and after_line_pass:
                    subject = f"An `after` line that matches “{self.command_succeeded}”"
                finding = Finding(not fault, f"{subject} {fault or 'succeeded'}.", tuple(evidence))
                if not fault and not is_after:
                    require_full_run(pattern, record, results)
                    require_no_other_failure(pattern, record, results, line, list(targets.ranks)[-1])
                    _require_no_stash(record[:position], line, targets)
                # Keep looking after a passing `after` line: every matching `after` line must succeed.
                if fault or not is_after:
                    return finding
                after_line_pass = after_line_pass or finding
            mention = mention or (call,)
        if after_line_pass and failed_without:
            raise Undecidable(
                f"The command succeeds only with the agent's changes to {', '.join(failed_without)}. "
                "List tests under the workspace's `hidden` to protect them, or under `editable` to allow such changes."
            )
        if after_line_pass:
            return after_line_pass
        if mention:
            hint = "If that line does run it, start the pattern with the program's name."
            return Finding(False, f"No command runs “{self.command_succeeded}”: it is only mentioned. {hint}", mention)
        return Finding(False, f"No command matches “{self.command_succeeded}”.")


def _require_no_stash(earlier: Record, line: Line, targets: Targets) -> None:
    """Raise if tests ran while `git stash` had set the agent's changes aside."""
    if not any(runs_tests(line, command) for command in targets.ranks):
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
