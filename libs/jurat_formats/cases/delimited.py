"""Reads CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal
from jurat_formats.cases import grid, pasted
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.values import Records

_SEPARATOR_LINE = re.compile(r'"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)
_HEAD_CHARACTERS = 200_000

csv.field_size_limit(MAX_BYTES)


def read(text: str, drafts: Drafts, is_pasted: bool = False) -> Records:
    separators = ",\t;|"
    if declared := _SEPARATOR_LINE.match(text):
        separators, text = declared[1], text[declared.end() :]
    headers = {separator: grid.find_header(_head(text, separator), drafts) for separator in separators}
    separator = max(separators, key=lambda separator: headers[separator][0])
    score, header = headers[separator]
    if not score:
        raise grid.no_header(_head(text, separator), drafts)
    drafts.format = "tsv" if separator == "\t" else "csv"
    # A quoted header shows that the text is a file's content, and not copied cells.
    if is_pasted and separator == "\t" and not text.lstrip().startswith('"'):
        return grid.read(pasted.cell_rows(text, len(_head(text, separator)[header]), drafts), header, drafts)
    return grid.read(_rows(text, separator), header, drafts)


def read_plain(text: str, drafts: Drafts) -> Records:
    return grid.read(_rows(text.lstrip("\n"), ","), 0, drafts)


def _head(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:_HEAD_CHARACTERS]), delimiter=separator, skipinitialspace=True)
    return list(islice(rows, grid.HEADER_ROWS))


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    number = 1
    try:
        for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True):
            yield row
            number += 1
    except csv.Error:
        raise Refusal(f"row {number} has a quote that does not close its cell: double the quotes in a cell") from None
