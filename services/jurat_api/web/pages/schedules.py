"""Lists, creates and controls schedules."""

from typing import Any, Literal

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import schedules as api
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick, split_names, split_tags
from jurat_commands import schedules
from jurat_domain.base import Id
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Conflict, Refusal
from jurat_domain.schedules import ScheduleRequest

router = page_router()


@router.get("/schedules")
async def list_schedules(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    return await _page(jurat, user, cursor, typed={"cron": "0 3 * * *", "timezone": "UTC"})


@router.post("/schedules")
async def create(jurat: Jurat, user: User) -> Response:
    typed = pick(await user.request.form(), "id", "cron", "timezone", "experiments", "tags", "confirm")
    try:
        lists = {"experiments": split_names(typed["experiments"]), "tags": split_tags(typed["tags"])}
        request = parse_form(ScheduleRequest, {**typed, **lists})
        known, _ = await jurat.call(schedules.last(jurat.log, request.id))
        if known and known.status != "deleted":
            raise Conflict.at(["id"], f"there is a schedule '{known.id}' already")
        await api.save_schedule(jurat, user.key, request)
    except Refusal as refusal:
        return await _page(jurat, user, None, typed=typed, error=refusal)
    return redirect("/schedules")


@router.get("/schedules/{id}")
async def history(jurat: Jurat, user: User, id: Id, cursor: str | None = None) -> Response:
    return user.page("schedule.html", id=id, page=await api.list_firings(jurat, id, PageQuery(cursor=cursor)))


@router.post("/schedules/{id}/{action}")
async def act(
    jurat: Jurat, user: User, id: Id, action: Literal["pause", "resume", "run", "delete", "adopt"]
) -> Response:
    match action:
        case "run":
            await api.run_schedule(jurat, user.key, id)
            return redirect(f"/schedules/{id}")
        case "adopt":  # Saving the schedule again makes it run under this user's key.
            fields = (await api.get_schedule(jurat, id)).model_dump(include=set(ScheduleRequest.model_fields))
            await api.save_schedule(jurat, user.key, ScheduleRequest(**fields))
        case _:
            change = {"pause": schedules.pause, "resume": schedules.resume, "delete": schedules.delete}[action]
            await jurat.write(change(jurat.log, user.key, id))
    return redirect("/schedules")


async def _page(jurat: Jurat, user: User, cursor: str | None, **values: Any) -> Response:
    page = await api.list_schedules(jurat, PageQuery(limit=30, cursor=cursor))
    return user.page("schedules.html", page=page, **values)
