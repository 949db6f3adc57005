from typing import Annotated

from fastapi import Query

from jurat_api.backend import Jurat
from jurat_api.records import record_of
from jurat_api.router import keyed_router
from jurat_domain.pages import Page, PageQuery, RunId, RunQuery
from jurat_domain.record import Step
from jurat_domain.run import Run

router = keyed_router("runs")


class RecordPage(Page[Step]):
    """Gives the page a short name in the OpenAPI document."""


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
    if not (record := await record_of(jurat.log, id)):
        await jurat.queries.run(id)  # Refuses a run that does not exist.
    start = query.position or 0
    end = start + query.limit
    return RecordPage(data=record[start:end], next_cursor=str(end) if end < len(record) else None)
