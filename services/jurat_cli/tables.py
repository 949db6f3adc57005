"""Prints lists, as tables on a terminal and as JSON otherwise."""

import sys
from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from datetime import datetime
from itertools import starmap

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jurat_cli.output import M, for_people, print_json_list, print_line, printable
from jurat_domain.run import Run
from jurat_formats.numbers import percent
from jurat_formats.tag_tables import UNTAGGED, TagTable

Row = dict[str, object]

MAX_TABLE_ROWS = 200
"""Longer lists are printed as plain lines, since wrapping table cells is ten times slower."""
_VERDICTS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "partial": ("◐", "yellow"),
    "none": ("–", "yellow"),
    "agent fault": ("!", "red"),
}


def verdict_text(verdict: str | None) -> Text:
    if not verdict:
        return Text()
    mark, colour = _VERDICTS.get(verdict, ("", ""))
    return Text(f"{mark} {verdict}", f"bold {colour}")


def verdict_of(run: Run) -> str | None:
    """Name an agent's fault as such, since its verdict `none` would read as an outage."""
    return "agent fault" if run.is_agent_fault else run.verdict


def say(line: str, style: str = "") -> None:
    Console().print(Text(printable(line), style))


def print_all(items: Iterable[M], as_json: bool, row: Callable[[M], Row]) -> None:
    if for_people(as_json):
        _print_rows([row(item) for item in items])
    else:
        print_json_list(items)


async def print_list(items: AsyncIterable[M], as_json: bool, row: Callable[[M], Row]) -> None:
    """Print items as they arrive, so that JSON of any length takes little memory."""
    if for_people(as_json):
        _print_rows([row(item) async for item in items])
        return
    empty = True
    async for item in items:
        separator = b'{"data": [\n' if empty else b",\n"
        sys.stdout.buffer.write(separator + item.model_dump_json().encode())
        empty = False
    print_line('{"data": []}' if empty else "\n]}")


def _print_rows(rows: list[Row]) -> None:
    if not rows:
        print_line("Nothing to list.")
    elif len(rows) > MAX_TABLE_ROWS:
        print_lines(rows)
    else:
        print_table(rows)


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


def print_tag_table(table: TagTable, heading: str = "tag") -> None:
    if not table.rows:
        return
    headings = [heading, *map(str.lower, table.headings), *table.agents]
    rows = [[tag or Text(UNTAGGED, "dim italic"), *cells] for tag, cells in table.rows]
    say("")
    print_table([dict(zip(headings, row, strict=True)) for row in rows])
    if table.more:
        say(f"and {table.more:,} more tags: see --json", "dim")


def print_lines(rows: Sequence[Row]) -> None:
    lines = [[Text(heading, "dim") for heading in rows[0]]]
    lines += [list(starmap(_cell, row.items())) for row in rows]
    for column in list(zip(*lines, strict=True))[:-1]:
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.pad_right(width - cell.cell_len + 3)
    Console().print(Text("\n").join(Text().join(cells) for cells in lines), soft_wrap=True)
