"""Erases events from the log."""

from contextlib import suppress

from nats.errors import Error
from pydantic_core import to_json

from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.stream import cancellable


async def erase(log: Log, pattern: str) -> None:
    """Delete a few events one by one, and purge the rest."""
    # A purge that finds anything costs as much as one deletion for each 2,000 events in the log.
    few = 10 + await log.head() // 2000
    found: list[int] = []
    async for message in one_by_one(log.stream, pattern):
        found.append(message.sequence)
        if len(found) > few:
            break
    else:
        for sequence in found:
            request = to_json({"seq": sequence, "no_erase": True})
            with suppress(Error), cancellable():  # The purge takes whatever is left.
                await log.stream.client.request(f"$JS.API.STREAM.MSG.DELETE.{log.stream.name}", request, timeout=3)
    await log.stream.erase(pattern)
