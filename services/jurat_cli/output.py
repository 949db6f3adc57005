"""Results go to stdout, for people on a terminal and as JSON otherwise. All else goes to stderr."""

import re
import sys
from collections.abc import AsyncIterable, Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")
Row = dict[str, object]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """What an agent wrote must not be able to steer the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def for_people(as_json: bool) -> bool:
    return not as_json and sys.stdout.isatty()


def tell(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def print_line(text: str) -> None:
    """In UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode() + b"\n")


def print_json(item: "BaseModel") -> None:
    print_line(item.model_dump_json(indent=2))


def print_json_list(items: Iterable["BaseModel"]) -> None:
    print_line('{"data": [' + ",\n".join(item.model_dump_json() for item in items) + "]}")


def print_one(item: M, as_json: bool, describe: Callable[[M], str]) -> None:
    if for_people(as_json):
        print_line(printable(describe(item)))
    else:
        print_json(item)


def print_all(items: Iterable[M], as_json: bool, row: Callable[[M], Row]) -> None:
    if for_people(as_json):
        _print_rows([row(item) for item in items])
    else:
        print_json_list(items)


async def print_list(items: AsyncIterable[M], as_json: bool, row: Callable[[M], Row]) -> None:
    """JSON is printed as it comes, so a list of any length takes little memory."""
    if for_people(as_json):
        _print_rows([row(item) async for item in items])
        return
    opening = b'{"data": [\n'
    async for item in items:
        sys.stdout.buffer.write(opening + item.model_dump_json().encode())
        opening = b",\n"
    print_line("\n]}" if opening == b",\n" else '{"data": []}')


def _print_rows(rows: list[Row]) -> None:
    from jurat_cli import tables

    if not rows:
        print_line("Nothing to list.")
    elif len(rows) > tables.MAX_FOLDED:
        tables.print_lines(rows)
    else:
        tables.print_table(rows)
