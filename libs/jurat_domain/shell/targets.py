"""Find the commands of a line that a user's pattern matches."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from jurat_domain.patterns import compiled
from jurat_domain.shell.lines import Line
from jurat_domain.shell.programs import Invocation, tasks_in
from jurat_domain.shell.script import Command

_OUTER_WILDCARD = re.compile(r"\A\^?\.\*\??(?![+?$]|\Z)|(?<=[^\\^])\.\*\??\$?\Z")
_ANCHOR = re.compile(r"(?<![\\\[!=])[\^$]|\\[AZ]")
_QUOTING = re.compile(r"\\\n|['\"]")
_INSIDE_A_NAME = re.compile(r"(?<=[\w-])(?::?[^\W\d]|-)")
_PROGRAM_AND_TASK = re.compile(r"(?:\./)?([\w.-]+) (?:(?<=npm )run |(?<=yarn )run )?(\w[\w./:-]*)")


class Targets(NamedTuple):
    ranks: dict[Command, int]
    """The matching commands, ranked 0, 1, … if one match spans several (`make && make test`), else all 0."""
    possible: set[Command]
    """Commands that may run a match, such as `./wrapper pytest` for the pattern `pytest`."""


class CommandPattern:
    """A pattern for commands. Each search raises TimeoutError after `seconds`."""

    def __init__(self, pattern: str, seconds: float) -> None:
        self._text, self._seconds = _OUTER_WILDCARD.sub("", pattern), seconds
        self._pattern = compiled(self._text)
        self._unanchored = compiled(_ANCHOR.sub("(?:)", self._text))
        # Let the pattern `make test` also match `make -j4 lint test`.
        plain = (_PROGRAM_AND_TASK.fullmatch(each) for each in self._text.replace("\\.", ".").split("|"))
        self._tasks = {(found[1], found[2]) for found in plain if found and "(" not in self._text}

    def occurs_in(self, line: str) -> bool:
        """Whether the line may match, and so is worth parsing."""
        plain = " ".join(_QUOTING.sub("", line).split())
        for program, task in self._tasks:
            if re.search(rf"\b{re.escape(program)} [^;&|]{{0,300}}{re.escape(task)}", plain):
                return True
        return any(self._unanchored.search(text, timeout=self._seconds) for text in {line, plain})

    def mentions(self, word: str) -> bool:
        return word in self._text.replace("\\", "")

    def targets(self, line: Line) -> Targets:
        working = {command: call for command, call in line.invocations.items() if not self._is_idle(call)}
        ranks = {command: 0 for command, call in working.items() if self._is_run_by(command, call)}
        ranks = ranks or {command: rank for rank, command in enumerate(self._spanned(working))}
        others = (command for command, call in working.items() if command not in ranks and not call.only_mentions)
        return Targets(ranks, {command for command in others if self._is_argument_of(command)})

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for match in self._pattern.finditer(text, timeout=self._seconds))

    def _is_idle(self, call: Invocation) -> bool:
        """Whether the command has an option such as `--help` that the pattern does not ask for."""
        return any(not self.mentions(option) for option in call.idle_options)

    def _is_run_by(self, command: Command, call: Invocation) -> bool:
        """Search the words with and without quotes. Start at each name in turn, so `^pytest` finds `uv run pytest`."""
        if not self._tasks.isdisjoint(tasks_in([command.words[name].text for name in call.names])):
            return True
        written = [*command.assignments, *command.words]
        offset = len(command.assignments)
        names = [offset + name for name in call.names]
        for words in {tuple(word.source for word in written), tuple(word.text for word in written)}:
            for first in {0, *names[:8]}:
                text = " ".join(words[first:])
                remaining = [name - first for name in names if name >= first]
                places = _places(words[first:], remaining, offset + call.position - first)
                for start, end in self._spans(text):
                    touched = [place for place in places if start < place[1] and place[0] < end]
                    is_whole = touched and _has_whole_names(text, start, end, touched)
                    if is_whole and not self._overreaches(call, end, places):
                        return True
        return False

    def _overreaches(self, call: Invocation, end: int, places: list[tuple[int, int]]) -> bool:
        """Whether a wildcard only reaches an argument, as `python.*pytest` does in `python -m pip install pytest`."""
        reaches_arguments = end > places[-1][1] + 1
        has_wildcard = ".*" in self._text or ".+" in self._text
        is_wrapped = call.position > 0 or call.script is not None
        is_named = call.program in self._text and call.script is None
        return call.only_mentions and reaches_arguments and has_wildcard and is_wrapped and not is_named

    def _spanned(self, working: dict[Command, Invocation]) -> list[Command]:
        """List the commands that a pattern such as `make && make test` spans, at its last match."""
        found: list[Command] = []
        for text in dict.fromkeys(command.line for command in working):
            for start, end in self._spans(text):
                under = [c for c in working if c.line == text and start < c.span[1] and c.span[0] < end]
                if not under or not under[0].words:
                    continue
                first, call = under[0], working[under[0]]
                name = first.words[call.names[-1]].source
                if start < text.find(name, first.span[0]) + len(name) and end > first.span[1]:
                    found = under
        return found

    def _is_argument_of(self, command: Command) -> bool:
        text = " ".join([*command.argv[1:], command.stdin or ""])
        return any(_has_whole_names(text, start, end, [(0, len(text))]) for start, end in self._spans(text))


def _places(words: tuple[str, ...], names: list[int], last_program: int) -> list[tuple[int, int]]:
    """Give each name's span in the joined words, without a program's folder."""
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    folders = {name: words[name].rfind("/") + 1 for name in names if name <= last_program}
    return [(starts[name] + folders.get(name, 0), starts[name] + len(words[name])) for name in names]


def _has_whole_names(text: str, start: int, end: int, names: list[tuple[int, int]]) -> bool:
    """False if the match cuts a name, as `pytest` cuts `fix_pytest.py`. A version may follow, as in `python3`."""
    cuts = (edge for edge in (start, end) for first, last in names if first < edge < last)
    return not any(_INSIDE_A_NAME.match(text, edge) for edge in cuts)
