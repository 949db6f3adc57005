"""Erasing events from the log, at a cost that follows their number where that is small."""

from contextlib import suppress

from nats.errors import Error
from pydantic_core import to_json

from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.stream import cancellable

_ALWAYS_FEW = 10
_PURGE_COSTS_ONE_DELETION_PER = 2000
"""Events in the log. A purge that finds anything takes time in proportion to the whole stream."""


async def erase(log: Log, pattern: str) -> None:
    few = _ALWAYS_FEW + await log.head() // _PURGE_COSTS_ONE_DELETION_PER
    found: list[int] = []
    async for message in one_by_one(log.stream, pattern):
        found.append(message.sequence)
        if len(found) > few:
            break
    else:
        for sequence in found:
            await _try_to_delete(log, sequence)
    await log.stream.erase(pattern)


async def _try_to_delete(log: Log, sequence: int) -> None:
    """Another may have been quicker, so the answer is not read. The purge takes whatever is left."""
    request = to_json({"seq": sequence, "no_erase": True})
    with suppress(Error), cancellable():
        await log.stream.client.request(f"$JS.API.STREAM.MSG.DELETE.{log.stream.name}", request, timeout=3)
