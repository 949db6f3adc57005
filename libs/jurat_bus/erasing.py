"""Erases events from the log."""

from contextlib import suppress

from nats.errors import Error
from pydantic_core import to_json

from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.stream import cancellable


async def erase(log: Log, pattern: str) -> None:
    # Purging even one event costs as much as a single delete per 2,000 events in the log.
    max_single_deletes = 10 + await log.head() // 2000
    found: list[int] = []
    async for message in one_by_one(log.stream, pattern):
        found.append(message.sequence)
        if len(found) > max_single_deletes:
            break
    else:
        for sequence in found:
            request = to_json({"seq": sequence, "no_erase": True})
            with suppress(Error), cancellable():  # The purge below covers a failed delete.
                await log.stream.client.request(f"$JS.API.STREAM.MSG.DELETE.{log.stream.name}", request, timeout=3)
    await log.stream.erase(pattern)
