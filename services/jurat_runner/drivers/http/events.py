"""Cutting a stream of server-sent events apart."""

from collections.abc import AsyncIterator
from io import StringIO


async def server_sent(source: AsyncIterator[str]) -> AsyncIterator[tuple[str, str]]:
    """Give the name and the data of each event. A line that is no field counts as data, or it would be lost."""
    name, data = "", StringIO()
    async for line in source:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.write(value.removeprefix(" ") + "\n")
        elif not line:
            if data.tell():
                yield name, data.getvalue()[:-1]
            name, data = "", StringIO()
        elif field not in ("", "id", "retry"):
            data.write(line + "\n")
    if data.tell():
        yield name, data.getvalue()[:-1]
