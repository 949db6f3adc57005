"""Extract a tool call's shell line, and parse it along with nested scripts such as `bash -c '…'`."""

import re
import shlex

from pydantic import JsonValue

from jurat_domain.record import Step, ToolCall
from jurat_domain.shell.parsing import parse
from jurat_domain.shell.programs import Invocation, invocation_of
from jurat_domain.shell.script import Command, Script, Unreadable, commands_in

_COMMAND_KEYS = ("command", "cmd", "commands", "script", "keystrokes")

MAX_INNER_SCRIPTS = 20

_OPERATORS = ("&&", "||", "|", ";", "&")
_FOLDER_KEYS = ("workdir", "cwd", "working_directory", "working_dir", "directory", "dir_path")
_PY_TEST = re.compile(r"(?<![\w.])py\\?\.test(?![\w.])")
_NPM_T = re.compile(r"\bnpm t(?:st)?(?![^\s;&|)])")


def with_usual_names(text: str) -> str:
    """Rewrite `py.test` as `pytest` and `npm t` as `npm test`, in a line or a pattern."""
    return _NPM_T.sub("npm test", _PY_TEST.sub("pytest", text))


def folder_of(step: Step) -> str:
    """Return the folder that a call names for its command to run in, or empty text."""
    arguments = step.arguments if isinstance(step, ToolCall) and isinstance(step.arguments, dict) else {}
    return next((str(arguments[key]) for key in _FOLDER_KEYS if arguments.get(key)), "")


def lines_of(step: Step) -> list[str]:
    if not isinstance(step, ToolCall):
        return []
    if not isinstance(arguments := step.arguments, dict):
        return _lines(arguments)
    for key in _COMMAND_KEYS:
        if key in arguments:
            given, more = arguments[key], arguments.get("args")
            if key == "commands" and isinstance(given, list):
                return [line for each in given for line in _lines(each)]
            return [f"{line} {_joined(more)}" if isinstance(more, list) else line for line in _lines(given)]
    return []


def _lines(given: JsonValue) -> list[str]:
    if isinstance(given, list) and given:
        is_argv = len(given) > 1 and " " not in str(given[0])
        return [_joined(given)] if is_argv else list(map(str, given))
    return [given] if isinstance(given, str) else []


def _joined(argv: list[JsonValue]) -> str:
    """Quote and join words. Operators stay unquoted, since a tool may pass them to a shell."""
    return " ".join(str(word) if word in _OPERATORS else shlex.quote(str(word)) for word in argv)


class Line:
    """A parsed line. Raises Unreadable, or RecursionError if it is nested too deeply."""

    def __init__(self, text: str) -> None:
        self.script = parse(text)
        self.invocations: dict[Command, Invocation] = {}
        """In the order that the commands start."""
        self.inner: dict[Command, Script] = {}
        """The nested script of each command such as `bash -c`."""
        self._read(self.script)

    def _read(self, script: Script) -> None:
        for command in commands_in(script):
            self.invocations[command] = invocation = invocation_of(command)
            if invocation.script is not None:
                if len(self.inner) == MAX_INNER_SCRIPTS:
                    raise Unreadable("it starts too many shells")
                self.inner[command] = parse(invocation.script)
                self._read(self.inner[command])
