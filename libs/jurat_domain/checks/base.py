"""What all exact checks share."""

from typing import Annotated, ClassVar, NamedTuple

import regex
from pydantic import AfterValidator

from jurat_domain.base import Model, Name, Text
from jurat_domain.checks.time_limit import require_time_left
from jurat_domain.patterns import compiled, valid_pattern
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
    require_time_left()
    return compiled(pattern).search(text, timeout=PATTERN_SECONDS, concurrent=True)


Pattern = Annotated[Text, AfterValidator(valid_pattern)]
# Do not strip a blank name to "", which would fail validation when read back from the event log.
ToolName = Annotated[Name, AfterValidator(lambda name: name.strip() or name)]
