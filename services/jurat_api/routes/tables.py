"""Imports test cases."""

from typing import Annotated

from fastapi import Body, Query, Request
from pydantic import SkipValidation

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router, validated_in_thread
from jurat_commands import tables
from jurat_domain.authoring.drafts import Drafted
from jurat_domain.authoring.tables import Cases, JoinOptions, TableOptions
from jurat_domain.base import Id
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.versions import Selector

router = keyed_router("tables")

_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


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
