from typing import Annotated

from fastapi import Query

from jurat_api.backend import Jurat, reaching_log
from jurat_api.router import keyed_router
from jurat_bus import subjects
from jurat_commands.deletions import require_kept
from jurat_domain.events import RunEnded
from jurat_domain.pages import Page, PageQuery, RunId, RunQuery
from jurat_domain.plan import split_run_id
from jurat_domain.record import Step
from jurat_domain.run import Run

router = keyed_router("runs")


class RecordPage(Page[Step]):
    pass


@router.get("/runs")
async def list_runs(jurat: Jurat, query: Annotated[RunQuery, Query()]) -> Page[Run]:
    """Newest first."""
    return await jurat.queries.runs(query)


@router.get("/runs/{id}")
async def get_run(jurat: Jurat, id: RunId) -> Run:
    return await jurat.queries.run(id)


@router.get("/runs/{id}/events")
async def list_run_events(jurat: Jurat, id: RunId, query: Annotated[PageQuery, Query()]) -> RecordPage:
    """The record, in order. It is empty until the run has ended."""
    async with reaching_log():
        await require_kept(jurat.log, split_run_id(id)[0])
        ending = await jurat.log.last(subjects.run(id, "ended"), RunEnded)
    if ending is None:
        await jurat.queries.run(id)
        return RecordPage(data=[])
    start = query.position or 0
    end = start + query.limit
    return RecordPage(data=ending.record[start:end], next_cursor=str(end) if end < len(ending.record) else None)
