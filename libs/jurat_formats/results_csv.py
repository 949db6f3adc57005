"""Writes results as CSV, escaping text that a spreadsheet would read as a formula, a number or a date."""

import csv
import io
import re
from collections.abc import Iterable

from jurat_domain.result_rows import ResultRow
from jurat_domain.text import shorten

_MAX_CELL = 32_000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NEEDS_APOSTROPHE = re.compile(
    rf"[\t\r\n']|\s*+(?:[-=+@#\uff0d\uff1d\uff0b\uff20]|(?:true|false)\s*$"
    rf"|(?=\D*+\d)(?:[\d\s.,:/%$€£()+-]|{_MONTH}|[ap]m|[etz])++$)",
    re.IGNORECASE,
)

HEADER = f"\ufeff{','.join(ResultRow.model_fields)}\r\n".encode()
"""Starts with a byte order mark, which Excel needs to read UTF-8."""


def csv_rows(rows: Iterable[ResultRow]) -> bytes:
    text = io.StringIO()
    # All text is quoted, since a spreadsheet may also split at a semicolon or a tab.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, row.model_dump().values()) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = shorten(value, _MAX_CELL)
    return f"'{text}" if _NEEDS_APOSTROPHE.match(text) else text
