"""Follow the folder, and the variables that choose tests, from one command to the next."""

import re
from collections.abc import Iterable, Mapping
from itertools import takewhile
from posixpath import join, normpath
from typing import NamedTuple

from jurat_domain.record import Step, ToolCall
from jurat_domain.shell.lines import Line, folder_of
from jurat_domain.shell.script import Command, Unreadable

# Variables that a runner adds to its arguments.
_WITH_OPTIONS = re.compile(
    r"PYTEST_ADDOPTS|GOFLAGS|MAVEN_ARGS|MAKEFLAGS|SPEC_OPTS|MOCHA_OPTIONS|(?:PY)?TEST_?(?:ARGS|FLAGS|OPTS)"
)
# Variables whose value names what to run or to leave out.
_WITH_FILTER = re.compile(r"TOXENV|TOX_SKIP_ENV|NOXSESSION|TESTS?|SPEC|SKIP|SKIP_\w*TESTS?|G?TEST_FILTER")
_CHOOSES_TESTS = re.compile(rf"\b(?:{_WITH_OPTIONS.pattern}|{_WITH_FILTER.pattern})\b")
_CHANGES_FOLDER = re.compile(r"\bcd\b")
_EXPORTING = ("export", "declare", "typeset")
_PREPARING = ("cd", "pwd", "ls", "source", ".", "unset", *_EXPORTING)
_UNKNOWN = "--unknown"


class Environment(NamedTuple):
    variables: Mapping[str, str] = {}
    """Only those that can choose tests."""
    folder: str = ""
    """Empty if the record does not say."""

    @property
    def options(self) -> list[str]:
        """The words that the variables add to a runner's arguments."""
        values = (value for name, value in self.variables.items() if _WITH_OPTIONS.fullmatch(name))
        return " ".join(values).split()

    @property
    def filters(self) -> set[str]:
        return {f"{name}={value}" for name, value in self.variables.items() if value and _WITH_FILTER.fullmatch(name)}


def environment_of(call: Step, line: Line, command: Command, inherited: Environment) -> Environment:
    """Work out what a command of a call's line runs with, if the shell starts with `inherited`."""
    earlier = list(takewhile(lambda each: each is not command, line.invocations))
    variables = _after_commands(_assigned(inherited.variables, _given_to(call)), earlier)
    wrapping = command.argv[: line.invocations[command].position]  # As in `env NAME=value pytest`.
    variables = _assigned(variables, [*(word.text for word in command.assignments), *wrapping])
    return Environment(variables, _entered(folder_of(call), earlier) or inherited.folder)


def left_by(text: str, before: Environment) -> Environment:
    """Work out what a line leaves behind, in a shell that lives on until the next call."""
    if not (_CHOOSES_TESTS.search(text) or _CHANGES_FOLDER.search(text)):
        return before
    try:
        commands = list(Line(text).invocations)
    except (Unreadable, RecursionError):
        return Environment({**before.variables, **dict.fromkeys(_CHOOSES_TESTS.findall(text), _UNKNOWN)})
    folder = before.folder
    if any(command.argv[:1] == ["cd"] for command in commands):
        # `cd app && make` is how an agent works in a shell that forgets its folder, so it tells nothing.
        only_prepares = all(command.argv[0] in _PREPARING for command in commands if command.words)
        folder = _entered(folder, commands) if only_prepares else ""
    return Environment(_after_commands(before.variables, commands), folder)


def _given_to(call: Step) -> list[str]:
    """List the settings in a call's `env` argument, as NAME=value."""
    arguments = call.arguments if isinstance(call, ToolCall) and isinstance(call.arguments, dict) else {}
    given = arguments.get("env") or arguments.get("environment")
    return [f"{name}={value}" for name, value in given.items()] if isinstance(given, dict) else []


def _entered(folder: str, commands: list[Command]) -> str:
    path = join(folder, *(command.argv[-1] for command in commands if command.argv[:1] == ["cd"]))
    return normpath(path) if path else ""


def _after_commands(variables: Mapping[str, str], commands: list[Command]) -> Mapping[str, str]:
    for command in commands:
        if command.argv[:1] == ["unset"]:
            variables = {name: value for name, value in variables.items() if name not in command.argv}
        elif not command.words or command.argv[0] in _EXPORTING:
            variables = _assigned(variables, (word.text for word in (*command.assignments, *command.words)))
    return variables


def _assigned(variables: Mapping[str, str], words: Iterable[str]) -> Mapping[str, str]:
    """Apply each word that is NAME=value. A value may extend the old one, as in `NAME="$NAME -q"`."""
    changed = dict(variables)
    for word in words:
        name, equals, value = word.partition("=")
        if equals and _CHOOSES_TESTS.fullmatch(name):
            old = changed.get(name, "")
            changed[name] = value.replace(f"${{{name}}}", old).replace(f"${name}", old)
    return changed
