"""Lists, creates, edits and controls schedules."""

from typing import Any, Literal

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import schedules as api
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import join_tags, parse_form, pick, split_names, split_tags
from jurat_commands import schedules
from jurat_domain.base import Id, digest
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Conflict, NotFound, Refusal
from jurat_domain.schedules import Schedule, ScheduleRequest

router = page_router()

_FIELDS = ("name", "experiments", "cron", "timezone", "tags", "confirm")


@router.get("/schedules")
async def list_schedules(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    return await _list_page(jurat, user, cursor, typed={"cron": "0 3 * * *", "timezone": "UTC"})


@router.post("/schedules")
async def create(jurat: Jurat, user: User) -> Response:
    typed = pick(await user.request.form(), "id", *_FIELDS)
    try:
        request = _parse(typed)
        known, _ = await jurat.call(schedules.last(jurat.log, request.id))
        if known and known.status != "deleted":
            raise Conflict.at(["id"], f"there is a schedule '{known.id}' already")
        await api.save_schedule(jurat, user.key, request)
    except Refusal as refusal:
        return await _list_page(jurat, user, None, typed=typed, error=refusal)
    return redirect("/schedules")


@router.get("/schedules/{id}")
async def show(jurat: Jurat, user: User, id: Id, cursor: str | None = None) -> Response:
    history = await api.list_firings(jurat, id, PageQuery(cursor=cursor))
    return user.page("schedule.html", schedule=await _even_if_deleted(jurat, id), page=history)


@router.get("/schedules/{id}/edit")
async def edit_form(jurat: Jurat, user: User, id: Id) -> Response:
    user.key.require("editor", "edit a schedule")
    schedule = await api.get_schedule(jurat, id)
    typed = _as_typed(schedule)
    return user.page("schedule_edit.html", schedule=schedule, typed=typed, base=digest(typed))


@router.post("/schedules/{id}/edit")
async def edit(jurat: Jurat, user: User, id: Id) -> Response:
    user.key.require("editor", "edit a schedule")
    sent = await user.request.form()
    typed = pick(sent, *_FIELDS)
    schedule = await api.get_schedule(jurat, id)
    base = digest(_as_typed(schedule))
    try:
        request = _parse(typed | {"id": id, "default_judge": schedule.default_judge or ""})
        if base not in (sent.get("base"), digest(_as_typed(request))):
            raise Conflict("Someone changed this schedule meanwhile, as shown below. Save again to replace that.")
        await api.save_schedule(jurat, user.key, request)
    except Refusal as refusal:
        return user.page("schedule_edit.html", refusal, schedule=schedule, typed=typed, base=base)
    return redirect(f"/schedules/{id}")


@router.post("/schedules/{id}/{action}")
async def act(
    jurat: Jurat, user: User, id: Id, action: Literal["pause", "resume", "run", "delete", "adopt"]
) -> Response:
    match action:
        case "run":
            await api.run_schedule(jurat, user.key, id)
        case "adopt":  # Saving the schedule again makes it run under this user's key.
            fields = (await api.get_schedule(jurat, id)).model_dump(include=set(ScheduleRequest.model_fields))
            await api.save_schedule(jurat, user.key, ScheduleRequest(**fields))
        case _:
            change = {"pause": schedules.pause, "resume": schedules.resume, "delete": schedules.delete}[action]
            await jurat.write(change(jurat.log, user.key, id))
    return redirect("/schedules" if action == "delete" else f"/schedules/{id}")


def _parse(typed: dict[str, str]) -> ScheduleRequest:
    lists = {"experiments": split_names(typed["experiments"]), "tags": split_tags(typed["tags"])}
    return parse_form(ScheduleRequest, {**typed, **lists})


def _as_typed(schedule: Schedule) -> dict[str, str]:
    return {
        "name": schedule.name or "",
        "experiments": ", ".join(schedule.experiments),
        "cron": schedule.cron,
        "timezone": schedule.timezone,
        "tags": join_tags(schedule.tags),
        "confirm": "true" if schedule.confirm else "",
    }


async def _even_if_deleted(jurat: Jurat, id: str) -> Schedule:
    known, _ = await jurat.call(schedules.last(jurat.log, id))
    if known is None:
        raise NotFound(f"there is no schedule '{id}'")
    return (await jurat.call(schedules.shown(jurat.log, [known])))[0]


async def _list_page(jurat: Jurat, user: User, cursor: str | None, **values: Any) -> Response:
    page = await api.list_schedules(jurat, PageQuery(limit=30, cursor=cursor))
    return user.page("schedules.html", page=page, **values)
