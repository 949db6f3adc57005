"""Reads runs and their records."""

from functools import cache
from typing import Annotated, NamedTuple

from fastapi import Query

from jurat_api.backend import Jurat, log_timeout
from jurat_api.router import Paging, keyed_router
from jurat_bus import subjects
from jurat_bus.log import Corrupt, Log
from jurat_commands.plans import require_not_deleted
from jurat_commands.single_flight import SingleFlight
from jurat_domain.events import RunEnded
from jurat_domain.pages import Page, RunId, RunQuery
from jurat_domain.plan import split_run_id
from jurat_domain.record import Record, Step
from jurat_domain.refusals import Damaged
from jurat_domain.run import Run

router = keyed_router("runs")

_CACHE_BYTES = 100_000_000
_OVERHEAD_BYTES_PER_STEP = 600


class RecordPage(Page[Step]):
    """Gives the page a short name in the OpenAPI document."""


@router.get("/runs")
async def list_runs(jurat: Jurat, query: Annotated[RunQuery, Query()]) -> Page[Run]:
    """List runs, newest first."""
    return await jurat.queries.runs(query)


@router.get("/runs/{id}")
async def get_run(jurat: Jurat, id: RunId) -> Run:
    return await jurat.queries.run(id)


@router.get("/runs/{id}/events")
async def list_run_events(jurat: Jurat, id: RunId, query: Paging) -> RecordPage:
    """List the steps of the record, which is empty until the run ends."""
    if not (record := await record_of(jurat.log, id)):
        await jurat.queries.run(id)  # Refuses a run that does not exist.
    start = query.position or 0
    end = start + query.limit
    return RecordPage(data=record[start:end], next_cursor=str(end) if end < len(record) else None)


class _Decoded(NamedTuple):
    record: Record
    stored_bytes: int


def _estimated_bytes(decoded: _Decoded) -> int:
    return min(_CACHE_BYTES, decoded.stored_bytes + _OVERHEAD_BYTES_PER_STEP * (1 + len(decoded.record)))


@cache
def _record_cache(_log: Log) -> SingleFlight[_Decoded]:
    """Cache decoded records, since a long record is requested page by page."""
    return SingleFlight(_CACHE_BYTES, _estimated_bytes)


async def record_of(log: Log, run: str) -> Record:
    """Return the run's steps, or [] until it ends. Do not change the list, which is cached."""
    async with log_timeout():
        await require_not_deleted(log, split_run_id(run)[0])
        if (message := await log.stream.last(subjects.run(run, "ended"))) is None:
            return []

        async def decode() -> _Decoded:
            stored = await log.decode(message, records=True)
            ending = stored.event
            if isinstance(ending, Corrupt):
                raise Damaged.because(f"the record of {run} cannot be read ({ending.cause})")
            record = ending.record if isinstance(ending, RunEnded) else []
            return _Decoded(record, len(message.body) + stored.blob_bytes)

        return (await _record_cache(log.root).get((run, message.sequence), decode)).record
