"""The check that a shell command worked when it was last run, by the agent or after it."""

import re

from pydantic import Field

from jurat_domain.checks.base import CheckBase, Finding, Pattern, search
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Record, Step, ToolCall, ToolResult, results_by_call

_COMMAND_KEYS = ("command", "cmd", "commands", "script", "keystrokes")
# Most formats have no error flag, and tools state the exit code in their output instead.
_EXIT_CODE = re.compile(
    r"""(?:exit[ _-]?(?:code|status)|exited(?: with)?(?: code| status)?|return[ _]?code)["'\s:=>]{1,5}(-?\d{1,4})\b""",
    re.IGNORECASE,
)
_OPENING = re.compile(r"""(?:^|\n|[<\["'(])\s*(?:process |command )?\Z""", re.IGNORECASE)


def _command(step: Step) -> str | None:
    if not isinstance(step, ToolCall):
        return None
    command = step.arguments
    if isinstance(command, dict):
        command = next((command[key] for key in _COMMAND_KEYS if key in command), None)
    if isinstance(command, list):
        return " ".join(map(str, command))
    return command if isinstance(command, str) else None


def _exit_code(output: str) -> int:
    """A tool's own statement opens a line or is a key. The command's output may mention codes too."""
    found = list(_EXIT_CODE.finditer(output))
    stated = [code for code in found if _OPENING.search(output[max(0, code.start() - 30) : code.start()])]
    return next((int(code[1]) for code in stated or found if int(code[1])), 0)


class CommandSucceeded(CheckBase):
    about = "actions"
    may_be_slow = True

    command_succeeded: Pattern = Field(description="A pattern that finds the command.")

    def examine(self, record: Record) -> Finding:
        pattern = self.command_succeeded
        calls = [i for i, step in enumerate(record) if (c := _command(step)) is not None and search(pattern, c)]
        if not calls:
            return Finding(False, f"No command matches “{pattern}”.")
        subject, call = f"The last command that matches “{pattern}”", cite(record, calls[-1], 0, 300)
        position = results_by_call(record).get(calls[-1])
        if position is None or not isinstance(result := record[position], ToolResult):
            return Finding(False, f"{subject} has no result.", (call,))
        failed = result.is_error or (not result.by_jurat and _exit_code(result.text) != 0)
        ending = cite(record, position, max(0, len(result.text) - 300))
        return Finding(not failed, f"{subject} {'failed' if failed else 'succeeded'}.", (call, ending))
