"""Implements `jurat events`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from jurat_cli.output import Json, print_line, print_one
from jurat_cli.session import connected
from jurat_cli.tables import print_list
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json


async def publish(file: Annotated[Path, Argument(help="One CloudEvent in JSON.")], as_json: Json = False) -> None:
    """Publish an event to the inbox."""
    from jurat_formats.documents import read_text  # Slow to import.
    from jurat_formats.project_file import errors_in_file

    with errors_in_file(file):
        try:
            event = parse_json(read_text(file))
        except ValueError as error:
            raise Refusal(f"is not JSON: {error}") from None
    async with connected() as client:
        with errors_in_file(file):
            receipt = await client.publish_event(event)
    print_one(receipt, as_json, lambda r: r.model_dump_json(indent=2, exclude_none=True))


async def follow(
    types: Annotated[list[str] | None, Argument(help="Event types, such as jurat.VerdictComputed.v1.")] = None,
) -> None:
    """Print each new event as a line of JSON, until Ctrl-C."""
    async with connected("work") as client:
        async for event in client.follow(types=types or []):
            print_line(event.model_dump_json())
            sys.stdout.buffer.flush()


async def rejected(as_json: Json = False) -> None:
    """List the rejected events, newest first."""
    async with connected() as client:
        await print_list(
            client.rejections(),
            as_json,
            lambda r: {
                "at": r.at,
                "times": r.count,
                "sender": r.sender,
                "type": r.type,
                "source": r.source,
                "id": r.id,
                "cause": r.cause,
                "mended": r.mended_at,
            },
        )
