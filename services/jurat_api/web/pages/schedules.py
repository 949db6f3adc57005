from typing import Annotated, Any, Literal

from fastapi import Form, Response

from jurat_api.backend import Backend, Jurat, log_timeout
from jurat_api.routes import schedules as api
from jurat_api.web.filled import filled, names_in
from jurat_api.web.visit import Visit, Visitor, page_router, see
from jurat_commands import schedules
from jurat_domain.base import Id
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Conflict, Refusal
from jurat_domain.schedules import ScheduleRequest

router = page_router()

Typed = Annotated[str, Form()]


@router.get("/schedules")
async def list_schedules(jurat: Jurat, visit: Visit, cursor: str | None = None) -> Response:
    return await _page(jurat, visit, cursor, typed={"cron": "0 3 * * *", "timezone": "UTC"})


@router.post("/schedules")
async def create(
    jurat: Jurat,
    visit: Visit,
    id: Typed = "",
    cron: Typed = "",
    timezone: Typed = "",
    experiments: Typed = "",
    confirm: Typed = "",
) -> Response:
    typed = {"id": id, "cron": cron, "timezone": timezone, "experiments": experiments, "confirm": confirm}
    try:
        request = filled(ScheduleRequest, {**typed, "experiments": names_in(experiments)})
        async with log_timeout():
            known, _ = await schedules.last(jurat.log, request.id)
        if known and known.status != "deleted":
            raise Conflict.at(["id"], f"there is a schedule '{known.id}' already")
        await api.save_schedule(jurat, visit.key, request)
    except Refusal as refusal:
        return await _page(jurat, visit, None, typed=typed, error=refusal)
    return see("/schedules")


@router.get("/schedules/{id}")
async def history(jurat: Jurat, visit: Visit, id: Id, cursor: str | None = None) -> Response:
    return visit.page("schedule.html", id=id, page=await api.list_firings(jurat, id, PageQuery(cursor=cursor)))


@router.post("/schedules/{id}/{action}")
async def act(
    jurat: Jurat, visit: Visit, id: Id, action: Literal["pause", "resume", "run", "delete", "adopt"]
) -> Response:
    match action:
        case "run":
            await api.run_schedule(jurat, visit.key, id)
            return see(f"/schedules/{id}")
        case "adopt":
            fields = (await api.get_schedule(jurat, id)).model_dump(include=set(ScheduleRequest.model_fields))
            await api.save_schedule(jurat, visit.key, ScheduleRequest(**fields))
        case _:
            change = {"pause": schedules.pause, "resume": schedules.resume, "delete": schedules.delete}[action]
            await jurat.write(change(jurat.log, visit.key, id))
    return see("/schedules")


async def _page(jurat: Backend, visit: Visitor, cursor: str | None, **values: Any) -> Response:
    page = await api.list_schedules(jurat, PageQuery(limit=30, cursor=cursor))
    return visit.page("schedules.html", page=page, **values)
