"""A shell script, reduced to what decides which commands run and whose exit code counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Unreadable(Exception):
    """The script cannot be followed."""


class Word(NamedTuple):
    source: str
    text: str
    """Without quotation marks and escapes. Variables and substitutions stay as they are written."""
    passed_on: str
    """The same, with `$UNKNOWN` for each of those, since a program gets only their values."""


@dataclass(frozen=True, eq=False)
class Command:
    words: tuple[Word, ...] = ()
    assignments: tuple[Word, ...] = ()
    substitutions: tuple["Script", ...] = ()
    """They run first, each in a subshell."""
    stdin: str | None = None
    """A here-document or here-string."""
    reads_file: bool = False
    writes_file: bool = False
    """Its standard output goes to a file."""
    line: str = ""
    """The whole script that it stands in."""
    span: tuple[int, int] = (0, 0)

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def source(self) -> str:
        return self.line[slice(*self.span)]


@dataclass(frozen=True)
class Compound:
    """Commands that are joined.

    An `if` has its condition and both branches. `optional` has parts that may or may not run, as in a loop.
    """

    kind: Literal["sequence", "and", "or", "if", "not", "pipeline", "background", "subshell", "optional"]
    parts: tuple["Script", ...]


Script = Command | Compound


def commands_in(script: Script) -> Iterator[Command]:
    for part in script.substitutions if isinstance(script, Command) else script.parts:
        yield from commands_in(part)
    if isinstance(script, Command):
        yield script
