"""Results go to stdout, for people on a terminal and as JSON otherwise. All else goes to stderr."""

import re
import sys
from collections.abc import AsyncIterable, Callable, Iterable
from typing import TypeVar

from pydantic import BaseModel

M = TypeVar("M", bound=BaseModel)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """What an agent wrote must not be able to steer the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def for_people(as_json: bool) -> bool:
    return not as_json and sys.stdout.isatty()


def tell(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def print_one(item: M, as_json: bool, describe: Callable[[M], str]) -> None:
    text = printable(describe(item)) if for_people(as_json) else item.model_dump_json(indent=2)
    sys.stdout.buffer.write(text.encode() + b"\n")


def print_json_list(items: Iterable[BaseModel]) -> None:
    sys.stdout.buffer.write(b'{"data": [%b]}\n' % b",\n".join(item.model_dump_json().encode() for item in items))


def print_all(items: Iterable[M], as_json: bool, row: Callable[[M], dict[str, object]]) -> None:
    if for_people(as_json):
        from jurat_cli.tables import print_table

        return print_table([row(item) for item in items])
    return print_json_list(items)


async def print_list(items: AsyncIterable[M], as_json: bool, row: Callable[[M], dict[str, object]]) -> None:
    """JSON is printed as it comes, so a list of any length takes little memory."""
    if for_people(as_json):
        return print_all([item async for item in items], as_json, row)
    opening = b'{"data": [\n'
    async for item in items:
        sys.stdout.buffer.write(opening + item.model_dump_json().encode())
        opening = b",\n"
    sys.stdout.buffer.write(b"\n]}\n" if opening == b",\n" else b'{"data": []}\n')
    return None
