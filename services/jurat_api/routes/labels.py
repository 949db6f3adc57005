"""Labels results, and lists them for review."""

import asyncio
from typing import Annotated

from fastapi import Query

from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import Paging, keyed_router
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
from jurat_domain.pages import Page, RunId
from jurat_domain.run import PlacedResult
from jurat_views import review

router = keyed_router("labels")

_RECORDS_AT_ONCE = 8


@router.put("/runs/{id}/evaluations/{evaluation}/label")
async def set_label(jurat: Jurat, key: Caller, id: RunId, evaluation: Id, request: LabelRequest) -> PlacedResult:
    """Label a result, replacing any earlier label. Labelling changes no verdict."""
    return await jurat.write(label_result(jurat.log, key, id, evaluation, request))


@router.delete("/runs/{id}/evaluations/{evaluation}/label")
async def clear_label(jurat: Jurat, key: Caller, id: RunId, evaluation: Id) -> PlacedResult:
    return await jurat.write(label_result(jurat.log, key, id, evaluation, None))


@router.get("/experiments/{id}/agreement")
async def list_agreement(jurat: Jurat, id: Id, query: Paging) -> Page[Agreement]:
    """List the evaluations that have labels, starting with those that were most often marked wrong."""
    return await review.agreement(jurat.queries, id, query)


@router.get("/experiments/{id}/failing-evaluations")
async def list_failing_evaluations(jurat: Jurat, id: Id, query: Paging) -> Page[FailingEvaluation]:
    """List evaluations, the most failures first."""
    return await review.failing_evaluations(jurat.queries, id, query)


@router.get("/experiments/{id}/review")
async def list_results_to_review(jurat: Jurat, id: Id, query: Annotated[ResultQuery, Query()]) -> Page[RunResult]:
    """List the results that failed, had a split vote or have a label, newest first."""
    return await review.results(jurat.queries, id, query)


@router.get("/experiments/{id}/labelled-runs")
async def list_labelled_runs(jurat: Jurat, id: Id, query: Paging) -> Page[LabelledRun]:
    """List the judge's labelled results in the format of a calibration file. Long records make a page shorter."""
    page = await review.labelled(jurat.queries, id, query)
    rows, size = [], 0
    async with log_timeout():
        for first in range(0, len(page.data), _RECORDS_AT_ONCE):
            batch = page.data[first : first + _RECORDS_AT_ONCE]
            read = await asyncio.gather(*(_labelled_run(jurat.log, found.result) for found in batch))
            for found, row in zip(batch, read, strict=True):
                if row:
                    rows.append(row)
                    size += len(row.model_dump_json())
                    if size >= PAGE_BYTES:
                        return Page(data=rows, next_cursor=found.cursor)
    return Page(data=rows, next_cursor=page.next_cursor)


async def _labelled_run(log: Log, found: RunResult) -> LabelledRun | None:
    ending = await log.last(subjects.run(found.run_id, "ended"), RunEnded)
    return calibration_row(found, await plan_of(log, ending.execution), ending.record) if ending else None
