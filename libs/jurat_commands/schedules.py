"""Saves, pauses and reads schedules. A schedule's last event holds its whole state."""

from collections.abc import Callable, Mapping, Sequence

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import experiments, keys
from jurat_domain.events import ScheduleEvent, ScheduleSaved
from jurat_domain.experiment import Experiment
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict, NotFound, Refusal, faults_under
from jurat_domain.schedules import SavedSchedule, Schedule, ScheduleRequest, ShownSchedule, apply_save
from jurat_domain.selection import require_tags


async def last(log: Log, id_: str) -> tuple[SavedSchedule | None, int]:
    event, sequence = await log.last_with_sequence(subjects.schedule(id_), ScheduleEvent)
    return event.schedule if event else None, sequence


async def current(log: Log, id_: str) -> tuple[SavedSchedule, int]:
    known, sequence = await last(log, id_)
    if known is None or known.status == "deleted":
        raise NotFound(f"there is no schedule '{id_}'")
    return known, sequence


async def require_experiments(log: Log, schedule: Schedule, unsaved: Mapping[str, Experiment]) -> None:
    """Refuse a schedule unless each of its experiments exists and has each of its tags."""
    for position, name in enumerate(schedule.experiments):
        if name not in unsaved and not await experiments.exists(log, name):
            raise Refusal.at(["experiments", position], f"there is no experiment '{name}'")
        if schedule.tags:
            experiment = unsaved.get(name) or await experiments.current(log, name)
            with faults_under("tags"):
                require_tags([experiment], schedule.tags)


async def save(log: Log, key: Key, request: ScheduleRequest) -> tuple[SavedSchedule, bool]:
    """Return the saved schedule, and whether it changed."""
    key.require("editor", "save a schedule")
    await require_experiments(log, request, {})
    while True:
        known, sequence = await last(log, request.id)
        if (saved := apply_save(known, request, key.id, now())) == known:
            return saved, False
        if await log.append(ScheduleSaved(at=now(), schedule=saved), sequence):
            return saved, True


async def _change(log: Log, id_: str, change: Callable[[SavedSchedule], SavedSchedule]) -> SavedSchedule:
    while True:
        known, sequence = await current(log, id_)
        saved = change(known)
        if saved == known or await log.append(ScheduleSaved(at=now(), schedule=saved), sequence):
            return saved


async def pause(log: Log, key: Key, id_: str) -> SavedSchedule:
    key.require("editor", "pause a schedule")
    return await _change(log, id_, lambda known: known.changed(status="paused"))


async def resume(log: Log, key: Key, id_: str) -> SavedSchedule:
    key.require("editor", "resume a schedule")
    await require_not_stopped(log, (await current(log, id_))[0])

    def resumed(known: SavedSchedule) -> SavedSchedule:
        if known.status == "active":
            return known
        return known.changed(status="active", reason=None, since=max(known.since, now()))

    return await _change(log, id_, resumed)


async def delete(log: Log, key: Key, id_: str) -> SavedSchedule:
    key.require("editor", "delete a schedule")
    return await _change(log, id_, lambda known: known.changed(status="deleted"))


async def key_fault(log: Log, key_id: str) -> str | None:
    try:
        await keys.reauthorize(log, key_id, "editor", "launch an execution")
    except Refusal as refusal:
        return f"{refusal}; save the schedule again with another key"
    return None


async def require_not_stopped(log: Log, schedule: SavedSchedule) -> None:
    if reason := await key_fault(log, schedule.key_id):
        raise Conflict(f"the schedule '{schedule.id}' is stopped: {reason}")


async def shown(log: Log, schedules: Sequence[SavedSchedule]) -> list[ShownSchedule]:
    """Add each schedule's next firing and its key's name. Whether it is stopped follows from that key as it is now."""
    key_ids = {schedule.key_id for schedule in schedules}
    faults = {key_id: await key_fault(log, key_id) for key_id in key_ids}
    names = {key_id: await keys.name_of(log, key_id) for key_id in key_ids}
    result = []
    for schedule in schedules:
        seen = schedule.with_key_fault(faults[schedule.key_id])
        next_firing = seen.upcoming(now()) if seen.status == "active" else None
        result.append(ShownSchedule(**vars(seen), next_firing=next_firing, key_name=names[schedule.key_id]))
    return result
