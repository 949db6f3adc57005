import asyncio
from typing import Annotated

from fastapi import Query

from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.labels import label_result
from jurat_commands.plans import plan_of
from jurat_domain.base import Id
from jurat_domain.events import RunEnded
from jurat_domain.exchange.feed import PAGE_BYTES
from jurat_domain.judging.calibration import LabelledRun
from jurat_domain.judging.review import (
    Agreement,
    FailingEvaluation,
    LabelRequest,
    ResultQuery,
    RunResult,
    calibration_row,
)
from jurat_domain.pages import Page, PageQuery, RunId
from jurat_domain.run import PlacedResult
from jurat_views import review

router = keyed_router("labels")

Paging = Annotated[PageQuery, Query()]

_RECORDS_AT_ONCE = 8


@router.put("/runs/{id}/evaluations/{evaluation}/label")
async def set_label(jurat: Jurat, key: Caller, id: RunId, evaluation: Id, request: LabelRequest) -> PlacedResult:
    """It replaces any earlier label, and changes no verdict."""
    return await jurat.write(label_result(jurat.log, key, id, evaluation, request))


@router.delete("/runs/{id}/evaluations/{evaluation}/label")
async def clear_label(jurat: Jurat, key: Caller, id: RunId, evaluation: Id) -> PlacedResult:
    return await jurat.write(label_result(jurat.log, key, id, evaluation, None))


@router.get("/experiments/{id}/agreement")
async def list_agreement(jurat: Jurat, id: Id, query: Paging) -> Page[Agreement]:
    """Each evaluation that has labels, the most often wrong first."""
    return await review.agreement(jurat.queries, id, query)


@router.get("/experiments/{id}/failing-evaluations")
async def list_failing_evaluations(jurat: Jurat, id: Id, query: Paging) -> Page[FailingEvaluation]:
    """The most failures first."""
    return await review.failing_evaluations(jurat.queries, id, query)


@router.get("/experiments/{id}/review")
async def list_results_to_review(jurat: Jurat, id: Id, query: Annotated[ResultQuery, Query()]) -> Page[RunResult]:
    """The results that failed, had a split vote or have a label. Newest first."""
    return await review.results(jurat.queries, id, query)


@router.get("/experiments/{id}/labelled-runs")
async def list_labelled_runs(jurat: Jurat, id: Id, query: Paging) -> Page[LabelledRun]:
    """The lines of a calibration file, without exact checks. Long records make a page shorter than `limit`."""
    page = await review.labelled(jurat.queries, id, query)
    rows, size = [], 0
    async with log_timeout():
        for first in range(0, len(page.data), _RECORDS_AT_ONCE):
            some = page.data[first : first + _RECORDS_AT_ONCE]
            read = await asyncio.gather(*(_labelled_run(jurat.log, found.result) for found in some))
            for found, row in zip(some, read, strict=True):
                if row:
                    rows.append(row)
                    if (size := size + len(row.model_dump_json())) >= PAGE_BYTES:
                        return Page(data=rows, next_cursor=found.cursor)
    return Page(data=rows, next_cursor=page.next_cursor)


async def _labelled_run(log: Log, found: RunResult) -> LabelledRun | None:
    ending = await log.last(subjects.run(found.run_id, "ended"), RunEnded)
    return calibration_row(found, await plan_of(log, ending.execution), ending.record) if ending else None
