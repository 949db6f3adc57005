"""Writes results as CSV, escaping text that a spreadsheet would read as a formula, a number or a date."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from jurat_domain.run import Run
from jurat_domain.text import shorten

_RUN_COLUMNS = ("run_id", "scenario", "agent", "agent_version", "repetition", "status", "verdict", "reason", "score")
_FIELD_BY_RESULT_COLUMN = {
    "evaluation": "id",
    "outcome": "outcome",
    "cause": "cause",
    "split": "split",
    "evaluation_score": "score",
    "confidence": "confidence",
    "reasoning": "reasoning",
}
_COLUMNS = (*_RUN_COLUMNS, "message", "seconds", "agent_cost", "judge_cost", *_FIELD_BY_RESULT_COLUMN, "evidence")
_MAX_CELL = 32_000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NEEDS_APOSTROPHE = re.compile(
    rf"[\t\r\n']|\s*+(?:[-=+@#\uff0d\uff1d\uff0b\uff20]|(?:true|false)\s*$"
    rf"|(?=\D*+\d)(?:[\d\s.,:/%$€£()+-]|{_MONTH}|[ap]m|[etz])++$)",
    re.IGNORECASE,
)

HEADER = f"\ufeff{','.join(_COLUMNS)}\r\n".encode()
"""Starts with a byte order mark, which Excel needs to read UTF-8."""


def csv_rows(runs: Iterable[Run]) -> bytes:
    text = io.StringIO()
    # All text is quoted, since a spreadsheet may also split at a semicolon or a tab.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for run in runs for row in _rows(run))
    return text.getvalue().encode()


def _rows(run: Run) -> Iterator[list[object]]:
    run_cells = [getattr(run, name) for name in _RUN_COLUMNS]
    run_cells += [run.message, run.seconds, run.agent_usage.cost, run.judge_usage.cost]
    for result in run.evaluation_results:
        quotes = "\n".join(evidence.quote for evidence in result.evidence)
        yield [*run_cells, *(getattr(result, name) for name in _FIELD_BY_RESULT_COLUMN.values()), quotes]
    if not run.evaluation_results:
        yield run_cells + [None] * (len(_COLUMNS) - len(run_cells))


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = shorten(value, _MAX_CELL)
    return f"'{text}" if _NEEDS_APOSTROPHE.match(text) else text
