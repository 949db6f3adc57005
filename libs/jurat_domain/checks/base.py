"""What all exact checks share."""

from typing import Annotated, ClassVar, NamedTuple

import regex
from pydantic import AfterValidator

from jurat_domain.base import Model, Name, Text
from jurat_domain.record import Record
from jurat_domain.results import About, Evidence

PATTERN_SECONDS = 2


class Finding(NamedTuple):
    passed: bool
    reasoning: str
    evidence: tuple[Evidence, ...] = ()


class Undecidable(Exception):
    """The record does not show whether a check holds, so the evaluation is left unjudged."""


class CheckBase(Model):
    about: ClassVar[About] = "message"
    may_be_slow: ClassVar[bool] = False

    def examine(self, record: Record) -> Finding:
        raise NotImplementedError


def search(pattern: str, text: str) -> regex.Match[str] | None:
    return regex.search(pattern, text, timeout=PATTERN_SECONDS, concurrent=True)


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[Text, AfterValidator(_compiles)]
# Do not strip a blank name to "", which would fail validation when read back from the event log.
ToolName = Annotated[Name, AfterValidator(lambda name: name.strip() or name)]
