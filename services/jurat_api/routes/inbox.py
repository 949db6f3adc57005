from typing import Annotated, Any

from fastapi import Query, Request

from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_commands import external, imports, launches
from jurat_commands.inbox import Sender
from jurat_domain.base import Id
from jurat_domain.exchange.imports import ImportRequest, Upload
from jurat_domain.exchange.inbox import OfferedRun, Receipt, Rejection
from jurat_domain.execution import Execution
from jurat_domain.pages import Page, PageQuery

router = keyed_router("inbox")

_EVENT = {"schema": {"$ref": "#/components/schemas/InboxEvent"}}
_BODY: dict[str, Any] = {
    "required": True,
    "content": {"application/cloudevents+json": _EVENT, "application/json": _EVENT},
}


@router.post("/events", status_code=202, openapi_extra={"requestBody": _BODY})
async def publish(jurat: Jurat, key: Caller, request: Request) -> Receipt:
    """The same `source` and `id` counts once. A bad event is refused, and also listed among the rejections."""
    key.require("editor", "publish an event")
    return await jurat.write(jurat.inbox.receive(await request.body(), Sender(key.name)))


@router.get("/rejections")
async def list_rejections(jurat: Jurat, query: Annotated[PageQuery, Query()]) -> Page[Rejection]:
    """The published events that were bad, newest first."""
    return await jurat.queries.rejections(query)


@router.post("/agents/{id}/take")
async def take_run(
    jurat: Jurat, key: Caller, request: Request, id: Id, wait: Annotated[float, Query(ge=0, le=20)] = 0
) -> OfferedRun | None:
    """Take the next queued run of an external agent. Null if none comes within `wait` seconds."""
    key.require("editor", "take a run")
    async with log_timeout():
        return await external.take(jurat.log, id, wait, request.is_disconnected)


@router.post("/imports/{name}/transcripts", status_code=202)
async def upload_transcripts(jurat: Jurat, key: Caller, name: Id, upload: Upload) -> None:
    """The first step of an import. `name` is any of your choice that this key has not used for one."""
    async with log_timeout():
        await imports.upload(jurat.log, key, launches.execution_id("import", key.id, name), upload, jurat.secrets)


@router.post("/imports/{name}", status_code=201)
async def launch_import(jurat: Jurat, key: Caller, name: Id, request: ImportRequest) -> Execution:
    """Judge the uploaded transcripts as one execution."""
    request.default_judge = request.default_judge or jurat.settings.judge
    return await jurat.write(imports.launch(jurat.log, key, launches.execution_id("import", key.id, name), request))
