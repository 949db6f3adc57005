"""Gives an execution's results as flat rows, in JSON or CSV."""

import asyncio
from collections.abc import AsyncIterator

from fastapi.responses import StreamingResponse

from jurat_api.backend import Jurat
from jurat_api.router import Paging, keyed_router
from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.plans import plan_of
from jurat_domain.events import RunEnded
from jurat_domain.exchange.feed import PAGE_BYTES
from jurat_domain.limits import MAX_PAGE
from jurat_domain.pages import ExecutionId, Page, PageQuery, RunQuery
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.result_rows import ResultRow, result_rows
from jurat_domain.run import Run
from jurat_formats.results_csv import HEADER, csv_rows

router = keyed_router("rows")

_CSV = {"text/csv": {"schema": {"type": "string"}}}
_RECORDS_AT_ONCE = 16


@router.get("/executions/{id}/rows")
async def list_rows(jurat: Jurat, id: ExecutionId, query: Paging) -> Page[ResultRow]:
    """List a row for each evaluation result, and one for each run that has none.

    `limit` counts runs, so a page holds all the rows of a run. Long answers make a page shorter.
    """
    runs = await jurat.queries.slots(id, RunQuery(limit=query.limit, cursor=query.cursor))
    plan = await jurat.call(plan_of(jurat.log, id))
    rows: list[ResultRow] = []
    size = 0
    for first in range(0, len(runs.data), _RECORDS_AT_ONCE):
        if size >= PAGE_BYTES:
            so_far = await jurat.queries.slots(id, RunQuery(limit=first, cursor=query.cursor))
            return Page(data=rows, next_cursor=so_far.next_cursor)
        batch = runs.data[first : first + _RECORDS_AT_ONCE]
        for of_run in await jurat.call(asyncio.gather(*(_rows_of(jurat.log, plan, run) for run in batch))):
            rows += of_run
            size += sum(len(row.prompt or "") + len(row.answer or "") for row in of_run)
    return Page(data=rows, next_cursor=runs.next_cursor)


@router.get("/executions/{id}/export", response_class=StreamingResponse, responses={200: {"content": _CSV}})
async def export_results(jurat: Jurat, id: ExecutionId) -> StreamingResponse:
    """Export the rows as CSV. An apostrophe leads any text that a spreadsheet would convert."""
    # Read before streaming starts, while an error can still set the HTTP status.
    first = await list_rows(jurat, id, PageQuery(limit=MAX_PAGE))

    async def chunks() -> AsyncIterator[bytes]:
        page = first
        yield HEADER
        yield await asyncio.to_thread(csv_rows, page.data)
        while page.next_cursor:
            page = await list_rows(jurat, id, PageQuery(limit=MAX_PAGE, cursor=page.next_cursor))
            yield await asyncio.to_thread(csv_rows, page.data)

    headers = {"Content-Disposition": f'attachment; filename="{id}.csv"'}
    return StreamingResponse(chunks(), media_type="text/csv", headers=headers)


async def _rows_of(log: Log, plan: Plan, run: Run) -> list[ResultRow]:
    """Read the run's record from the log, since the read models hold none."""
    scenario = plan.slot(split_run_id(run.run_id)[1]).scenario
    if run.ended_at is None:
        return result_rows(run, scenario, [])
    if ending := await log.last(subjects.run(run.run_id, "ended"), RunEnded):
        return result_rows(run, scenario, ending.record)
    return result_rows(run.model_copy(update={"message": run.message or "its record cannot be read"}), scenario, [])
