"""Reads a table's rows as they are, for templates. No column has a meaning of its own."""

from collections.abc import Collection

from jurat_domain.authoring.tables import ReadOptions
from jurat_domain.refusals import Refusal
from jurat_domain.templates.inputs import Rows, Table
from jurat_formats.cases import cells, delimited, format_of, records, xlsx
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.values import Records, decode_import, mapping, require_within_limit

_NULLS = cells.NULLS - {"null"}
"""A cell with `null` may be an expected JSON value."""


def read_rows(table: Table, content: bytes, columns: Collection[str]) -> Rows:
    options = ReadOptions(encoding=table.encoding)
    drafts = Drafts(format_of(table.file, content, options) or "tsv", options, None)
    drafts.variables = set(columns)
    try:
        found = _records(table, content, drafts)
    except ValueError as error:
        raise Refusal(str(error)) from None
    require_within_limit(len(found))
    if not found:
        raise Refusal("has no rows")
    rows = [(place, mapping(record, place)) for place, record in found]
    if not drafts.has_cells:
        return rows
    # A row may end before the header does.
    blank = {title: "" for _, row in rows for title in row} | dict.fromkeys(drafts.titles, "")
    return [(place, blank | {title: cell for title, cell in row.items() if cell not in _NULLS}) for place, row in rows]


def _records(table: Table, content: bytes, drafts: Drafts) -> Records:
    if drafts.format == "xlsx":
        return xlsx.read(content, drafts, table.sheet)
    if table.sheet:
        raise Refusal("is not a workbook, so it has no sheets")
    if not (text := decode_import(content, table.encoding)).strip():
        raise Refusal("is empty")
    if drafts.has_cells:
        return delimited.read(text, drafts)
    return records.listed_in(records.parse(text, drafts), drafts)
