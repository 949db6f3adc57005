"""Manages schedules."""

from jurat_api.backend import Caller, Jurat
from jurat_api.router import Paging, keyed_router
from jurat_commands import firings, schedules
from jurat_domain.base import Id
from jurat_domain.pages import Page
from jurat_domain.refusals import NotFound
from jurat_domain.schedules import Firing, SavedSchedule, ScheduleRequest, ShownSchedule

router = keyed_router("schedules")


async def _shown(jurat: Jurat, schedule: SavedSchedule) -> ShownSchedule:
    return (await jurat.call(schedules.shown(jurat.log, [schedule])))[0]


@router.post("/schedules")
async def save_schedule(jurat: Jurat, key: Caller, request: ScheduleRequest) -> ShownSchedule:
    """Create or change a schedule. From now on it runs under the caller's key."""
    saved, _ = await jurat.write(schedules.save(jurat.log, key, request))
    return await _shown(jurat, saved)


@router.get("/schedules")
async def list_schedules(jurat: Jurat, query: Paging) -> Page[ShownSchedule]:
    page = await jurat.queries.schedules(query)
    return Page(data=await jurat.call(schedules.shown(jurat.log, page.data)), next_cursor=page.next_cursor)


@router.get("/schedules/{id}")
async def get_schedule(jurat: Jurat, id: Id) -> ShownSchedule:
    saved, _ = await jurat.call(schedules.current(jurat.log, id))
    return await _shown(jurat, saved)


@router.delete("/schedules/{id}")
async def delete_schedule(jurat: Jurat, key: Caller, id: Id) -> ShownSchedule:
    return await _shown(jurat, await jurat.write(schedules.delete(jurat.log, key, id)))


@router.post("/schedules/{id}/pause")
async def pause_schedule(jurat: Jurat, key: Caller, id: Id) -> ShownSchedule:
    return await _shown(jurat, await jurat.write(schedules.pause(jurat.log, key, id)))


@router.post("/schedules/{id}/resume")
async def resume_schedule(jurat: Jurat, key: Caller, id: Id) -> ShownSchedule:
    return await _shown(jurat, await jurat.write(schedules.resume(jurat.log, key, id)))


@router.post("/schedules/{id}/run")
async def run_schedule(jurat: Jurat, key: Caller, id: Id) -> Firing:
    """Fire the schedule now, paused or not."""
    return await jurat.write(firings.run_now(jurat.log, key, id, jurat.settings.judge))


@router.get("/schedules/{id}/history")
async def list_firings(jurat: Jurat, id: Id, query: Paging) -> Page[Firing]:
    """List firings, newest first. A deleted schedule keeps them until its id is used again."""
    known, _ = await jurat.call(schedules.last(jurat.log, id))
    if known is None:
        raise NotFound(f"there is no schedule '{id}'")
    return await jurat.queries.firings(id, query)
