"""Tables for a terminal."""

from collections.abc import Sequence
from datetime import datetime

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jurat_cli.output import printable
from jurat_formats.numbers import percent

_VERDICTS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "partial": ("◐", "yellow"),
    "none": ("–", "yellow"),
}


def verdict_text(verdict: str | None) -> Text:
    mark, colour = _VERDICTS.get(verdict or "", ("", ""))
    return Text(f"{mark} {verdict}" if verdict else "", f"bold {colour}")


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


def print_table(rows: Sequence[dict[str, object]], ruled: bool = False) -> None:
    if not rows:
        return Console().print("Nothing to list.")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, leading=ruled, header_style="dim")
    for heading in rows[0]:
        table.add_column(heading, overflow="fold", no_wrap=heading in ("id", "run", "verdict"))
    for row in rows:
        table.add_row(*(_cell(heading, value) for heading, value in row.items()))
    return Console().print(table)
