"""Tables for a terminal."""

from collections.abc import Sequence
from datetime import datetime
from itertools import starmap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jurat_cli.output import Row, printable
from jurat_formats.numbers import percent

MAX_FOLDED = 200
"""Rows. Folding cells to fit the terminal takes ten times as long as printing them."""
_VERDICTS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "partial": ("◐", "yellow"),
    "none": ("–", "yellow"),
}


def verdict_text(verdict: str | None) -> Text:
    mark, colour = _VERDICTS.get(verdict or "", ("", ""))
    return Text(f"{mark} {verdict}" if verdict else "", f"bold {colour}")


def say(line: str, style: str = "") -> None:
    Console().print(Text(printable(line), style))


def _cell(heading: str, value: object) -> Text:
    match value:
        case Text():
            return value
        case None:
            return Text()
        case str() if heading == "verdict":
            return verdict_text(value)
        case datetime():
            return Text(f"{value.astimezone():%Y-%m-%d %H:%M}")
        case float():
            return Text(percent(value))
    return Text(printable(str(value)))


def print_table(rows: Sequence[Row], ruled: bool = False) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, leading=ruled, header_style="dim")
    for heading in rows[0]:
        table.add_column(heading, overflow="fold", no_wrap=heading in ("id", "run", "verdict"))
    for row in rows:
        table.add_row(*starmap(_cell, row.items()))
    Console().print(table)


def print_lines(rows: Sequence[Row]) -> None:
    """Columns in line, and long rows left for the terminal to wrap."""
    lines = [[Text(heading, "dim") for heading in rows[0]], *(list(starmap(_cell, row.items())) for row in rows)]
    for column in list(zip(*lines, strict=True))[:-1]:
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.pad_right(width - cell.cell_len + 3)
    Console().print(Text("\n").join(Text().join(cells) for cells in lines), soft_wrap=True)
