"""Writes results as CSV in which a spreadsheet takes no text for a formula, a number or a date."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from jurat_domain.run import Run
from jurat_domain.text import shorten

_OF_RUN = ("run_id", "scenario", "agent", "agent_version", "repetition", "status", "verdict", "reason", "score")
_OF_RESULT = {
    "evaluation": "id",
    "outcome": "outcome",
    "cause": "cause",
    "split": "split",
    "evaluation_score": "score",
    "confidence": "confidence",
    "reasoning": "reasoning",
}
_COLUMNS = (*_OF_RUN, "message", "seconds", "agent_cost", "judge_cost", *_OF_RESULT, "evidence")
_MAX_CELL = 32_000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NOT_TAKEN_AS_TEXT = re.compile(
    rf"[\t\r\n']|\s*+(?:[-=+@#\uff0d\uff1d\uff0b\uff20]|(?:true|false)\s*$"
    rf"|(?=\D*+\d)(?:[\d\s.,:/%$€£()+-]|{_MONTH}|[ap]m|[etz])++$)",
    re.IGNORECASE,
)

HEADER = f"\ufeff{','.join(_COLUMNS)}\r\n".encode()
"""Without the byte order mark, Excel does not read UTF-8."""


def csv_rows(runs: Iterable[Run]) -> bytes:
    """Write a row for each evaluation result, and one for a slot that has none."""
    text = io.StringIO()
    # All text is quoted, since a spreadsheet may also split at a semicolon or a tab.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for run in runs for row in _rows(run))
    return text.getvalue().encode()


def _rows(run: Run) -> Iterator[list[object]]:
    slot = [getattr(run, name) for name in _OF_RUN]
    slot += [run.message, run.seconds, run.agent_usage.cost, run.judge_usage.cost]
    for result in run.evaluation_results:
        quotes = "\n".join(evidence.quote for evidence in result.evidence)
        yield [*slot, *(getattr(result, name) for name in _OF_RESULT.values()), quotes]
    if not run.evaluation_results:
        yield slot + [None] * (len(_COLUMNS) - len(slot))


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = shorten(value, _MAX_CELL)
    return f"'{text}" if _NOT_TAKEN_AS_TEXT.match(text) else text
