"""Checks on the text of the agent's final message."""

import re

from jurat_domain.base import Text
from jurat_domain.checks.base import CheckBase, Finding, Pattern, search
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Record, final_message
from jurat_domain.text import shorten

Span = tuple[int, int]


def _look(record: Record, span: Span | None, holds: str, lacks: str, wanted: str) -> Finding:
    message = final_message(record)
    evidence = (cite(record, message[0], *span or (0, 300)),) if message else ()
    verb = holds if span else lacks
    return Finding(span is not None, f"The final message {verb} “{shorten(wanted, 200)}”.", evidence)


def _final_text(record: Record) -> str:
    return message[1] if (message := final_message(record)) else ""


def _find(wanted: str, text: str, ignore_case: bool) -> Span | None:
    if ignore_case:
        return match.span() if (match := re.search(re.escape(wanted), text, re.IGNORECASE)) else None
    return (start, start + len(wanted)) if (start := text.find(wanted)) >= 0 else None


class Contains(CheckBase):
    contains: Text
    ignore_case: bool = False

    def examine(self, record: Record) -> Finding:
        span = _find(self.contains, _final_text(record), self.ignore_case)
        return _look(record, span, "contains", "does not contain", self.contains)


class NotContains(CheckBase):
    not_contains: Text
    ignore_case: bool = False

    def examine(self, record: Record) -> Finding:
        found = Contains(contains=self.not_contains, ignore_case=self.ignore_case).examine(record)
        return found._replace(passed=not found.passed)


class Equals(CheckBase):
    """White space around the message does not count."""

    equals: Text
    ignore_case: bool = False

    def examine(self, record: Record) -> Finding:
        text = _final_text(record)
        actual, wanted = (t.strip().casefold() if self.ignore_case else t.strip() for t in (text, self.equals))
        return _look(record, (0, len(text)) if actual == wanted else None, "is", "is not", self.equals)


class Matches(CheckBase):
    """The pattern may match anywhere in the message."""

    may_be_slow = True

    matches: Pattern

    def examine(self, record: Record) -> Finding:
        match = search(self.matches, _final_text(record))
        return _look(record, match.span() if match else None, "matches", "does not match", self.matches)
