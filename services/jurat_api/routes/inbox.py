"""Receives events and transcripts, and hands runs to external agents."""

from typing import Annotated

from fastapi import Query, Request

from jurat_api.backend import Caller, Jurat
from jurat_api.router import Paging, keyed_router
from jurat_commands import external, imports, launches
from jurat_commands.inbox import Sender, mark_mended
from jurat_domain.base import Id
from jurat_domain.exchange.imports import ImportRequest, Upload
from jurat_domain.exchange.inbox import OfferedRun, Receipt, Rejection
from jurat_domain.execution import Execution
from jurat_domain.pages import Page

router = keyed_router("inbox")

_EVENT = {"schema": {"$ref": "#/components/schemas/InboxEvent"}}
_BODY = {"required": True, "content": {"application/cloudevents+json": _EVENT, "application/json": _EVENT}}


@router.post("/events", status_code=202, openapi_extra={"requestBody": _BODY})
async def publish(jurat: Jurat, key: Caller, request: Request) -> Receipt:
    """Handle an event, once per `source` and `id`. An invalid event is refused and listed in `/rejections`."""
    if not key.may("deployer"):
        key.require("editor", "publish an event")
    return await jurat.write(jurat.inbox.receive(await request.body(), Sender(key, jurat.log.project)))


@router.get("/rejections")
async def list_rejections(jurat: Jurat, query: Paging) -> Page[Rejection]:
    """List the rejected events, the one that was last rejected first."""
    page = await jurat.queries.rejections(query)
    await jurat.call(mark_mended(jurat.log, page.data))
    return page


@router.post("/agents/{id}/take")
async def take_run(
    jurat: Jurat, key: Caller, request: Request, id: Id, wait: Annotated[float, Query(ge=0, le=20)] = 0
) -> OfferedRun | None:
    """Take the next queued run of an external agent. Null if none comes within `wait` seconds."""
    key.require("editor", "take a run")
    return await jurat.call(external.take(jurat.log, id, wait, request.is_disconnected))


@router.post("/imports/{name}/transcripts", status_code=202)
async def upload_transcripts(jurat: Jurat, key: Caller, name: Id, upload: Upload) -> None:
    """Upload transcripts for an import. Choose a `name` that this key has not used yet."""
    execution_id = launches.execution_id("import", key.id, name, project=jurat.log.project)
    await jurat.call(imports.upload(jurat.log, key, execution_id, upload, jurat.secrets))


@router.post("/imports/{name}", status_code=201)
async def launch_import(jurat: Jurat, key: Caller, name: Id, request: ImportRequest) -> Execution:
    """Judge the uploaded transcripts as one execution."""
    request.default_judge = request.default_judge or jurat.settings.judge
    execution_id = launches.execution_id("import", key.id, name, project=jurat.log.project)
    return await jurat.write(imports.launch(jurat.log, key, execution_id, request))
