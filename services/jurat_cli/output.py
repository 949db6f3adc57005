"""Prints results to stdout, as text on a terminal and as JSON otherwise. Messages go to stderr."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from pydantic import BaseModel
from typer import Option

M = TypeVar("M", bound=BaseModel)
Json = Annotated[bool, Option("--json", help="Print JSON. It is the default when piped.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Replace control characters, so that an agent's text cannot send terminal escapes."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def for_people(as_json: bool) -> bool:
    return not as_json and (sys.stdout.isatty() or os.environ.get("JURAT_OUTPUT") == "text")


def tell(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def print_line(text: str) -> None:
    """Print a line in UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode() + b"\n")


def print_json(item: BaseModel) -> None:
    print_line(item.model_dump_json(indent=2))


def print_json_list(items: Iterable[BaseModel]) -> None:
    print_line('{"data": [' + ",\n".join(item.model_dump_json() for item in items) + "]}")


def print_one(item: M, as_json: bool, describe: Callable[[M], str]) -> None:
    if for_people(as_json):
        print_line(printable(describe(item)))
    else:
        print_json(item)
