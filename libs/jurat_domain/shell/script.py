"""A shell script, reduced to what decides which commands run and whose exit code counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Unreadable(Exception):
    """Jurat cannot work out what the script does."""


class Word(NamedTuple):
    source: str
    text: str
    """The word without quotation marks and escapes. Variables and substitutions stay as written."""
    passed_on: str
    """`text` as a program receives it, with `$UNKNOWN` for each variable and substitution."""


@dataclass(frozen=True, eq=False)
class Command:
    words: tuple[Word, ...] = ()
    assignments: tuple[Word, ...] = ()
    substitutions: tuple["Script", ...] = ()
    """The scripts in `$(…)` and the like, which run first, each in a subshell."""
    stdin: str | None = None
    """A here-document or here-string."""
    reads_file: bool = False
    writes_file: bool = False  # from standard output
    line: str = ""
    """The whole script, into which `span` points."""
    span: tuple[int, int] = (0, 0)

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def source(self) -> str:
        return self.line[slice(*self.span)]


@dataclass(frozen=True)
class Compound:
    """The parts of an `if` are (condition, then, else). The parts of an `optional`, such as a loop, may not run."""

    kind: Literal["sequence", "and", "or", "if", "not", "pipeline", "background", "subshell", "optional"]
    parts: tuple["Script", ...]


Script = Command | Compound


def commands_in(script: Script) -> Iterator[Command]:
    for part in script.substitutions if isinstance(script, Command) else script.parts:
        yield from commands_in(part)
    if isinstance(script, Command):
        yield script
