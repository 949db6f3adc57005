"""Imports test cases, and exports results as CSV."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Body, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import SkipValidation

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router, validated_in_thread
from jurat_commands import tables
from jurat_domain.authoring.drafts import Drafted
from jurat_domain.authoring.tables import Cases, JoinOptions, TableOptions
from jurat_domain.base import Id
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.limits import MAX_PAGE
from jurat_domain.pages import ExecutionId, RunQuery
from jurat_domain.versions import Selector
from jurat_formats.results_csv import HEADER, csv_rows

router = keyed_router("tables")

_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_CSV = {"text/csv": {"schema": {"type": "string"}}}


@router.post("/experiments/{id}/import", response_model_exclude_none=True, openapi_extra={"requestBody": _FILE})
async def import_table(
    jurat: Jurat, key: Caller, id: Id, options: Annotated[TableOptions, Query()], request: Request
) -> Drafted:
    """Add the test cases of a table or of another tool's file. The experiment is made if there is none."""
    return await jurat.write(tables.import_table(jurat.log, key, id, await request.body(), options))


@router.post("/experiments/{id}/cases", response_model_exclude_none=True)
async def import_cases(
    jurat: Jurat,
    key: Caller,
    id: Id,
    options: Annotated[JoinOptions, Query()],
    body: Annotated[Cases, SkipValidation, Body()],
) -> Drafted:
    """Add test cases parsed by the caller, as is needed for a file that refers to other local files."""
    key.require("editor", "import test cases")
    cases = await validated_in_thread(Cases, body)
    return await jurat.write(tables.import_cases(jurat.log, key, id, cases, options))


@router.post("/experiments/{id}/agents", response_model_exclude_none=True)
async def add_agent(
    jurat: Jurat, key: Caller, id: Id, agent: Annotated[Selector, Body(embed=True)]
) -> ExperimentRevision:
    """Add an agent to the experiment."""
    return await jurat.write(tables.add_agent(jurat.log, key, id, agent))


@router.get("/executions/{id}/export", response_class=StreamingResponse, responses={200: {"content": _CSV}})
async def export_results(jurat: Jurat, id: ExecutionId) -> StreamingResponse:
    """Export a row for each evaluation result. An apostrophe leads any text that a spreadsheet would convert."""
    # Read before streaming starts, while an error can still set the HTTP status.
    first = await jurat.queries.slots(id, RunQuery(limit=MAX_PAGE))

    async def chunks() -> AsyncIterator[bytes]:
        page = first
        yield HEADER
        yield await asyncio.to_thread(csv_rows, page.data)
        while page.next_cursor:
            page = await jurat.queries.slots(id, RunQuery(limit=MAX_PAGE, cursor=page.next_cursor))
            yield await asyncio.to_thread(csv_rows, page.data)

    headers = {"Content-Disposition": f'attachment; filename="{id}.csv"'}
    return StreamingResponse(chunks(), media_type="text/csv", headers=headers)
