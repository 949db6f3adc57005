"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal
from jurat_formats.cases import grid
from jurat_formats.cases.drafts import Drafts

_DECLARED = re.compile(r'"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)
_HEAD = 200_000

csv.field_size_limit(MAX_BYTES)


def is_pasted_table(text: str) -> bool:
    """A document that merely holds a table has more above it than a title."""
    known, header = _header(text, "\t")
    return known > 1 and sum(bool(line.strip()) for line in text[:_HEAD].split("\n")[:header]) <= 2


def read(text: str, drafts: Drafts) -> None:
    separators = ",\t;|"
    if declared := _DECLARED.match(text):
        separators, text = declared[1], text[declared.end() :]
    separator = max(separators, key=lambda separator: _header(text, separator)[0])
    known, header = _header(text, separator)
    if not known:
        raise Refusal(grid.NO_HEADER)
    drafts.format = "tsv" if separator == "\t" else "csv"
    grid.read(_rows(text, separator), header, drafts)


def _header(text: str, separator: str) -> tuple[int, int]:
    rows = csv.reader(io.StringIO(text[:_HEAD]), delimiter=separator, skipinitialspace=True)
    return grid.find_header(list(islice(rows, grid.HEADER_ROWS)))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    number = 1
    try:
        for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
            yield row
            number += 1
    except csv.Error:
        raise Refusal(f"row {number} has a quote that does not close its cell: double the quotes in a cell") from None
