"""Fires schedules. A firing is logged first, with its execution ids, so any replica can then launch them."""

from datetime import datetime

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import keys, launches, schedules
from jurat_domain.events import ScheduleFired
from jurat_domain.keys import Key
from jurat_domain.launch import LaunchRequest
from jurat_domain.refusals import Refusal
from jurat_domain.schedules import Firing, SavedSchedule


async def next_firing(log: Log, schedule: SavedSchedule, instant: datetime, manual: bool = False) -> ScheduleFired:
    # A restart by hand must not make up for the times that passed while the schedule was stopped.
    since = schedule.since if manual and schedule.status != "stopped" else instant
    fault = await schedules.key_fault(log, schedule.key_id)
    schedule = schedule.with_key_fault(fault)
    if fault:
        firing = Firing(instant=instant, manual=manual, outcome="refused", reason=fault)
    elif schedule.last_launch and (running := await _unfinished_execution(log, schedule.last_launch)):
        reason = f"its previous execution, {running}, is still running"
        firing = Firing(instant=instant, manual=manual, outcome="skipped", reason=reason)
    else:
        cause = ("schedule", schedule.id, instant.isoformat())
        executions = {name: launches.execution_id(*cause, name, project=log.project) for name in schedule.experiments}
        firing = Firing(instant=instant, manual=manual, outcome="launched", executions=executions)
        schedule = schedule.changed(last_launch=firing)
    schedule = schedule.changed(last_firing=firing, since=since)
    return ScheduleFired(at=now(), schedule=schedule, firing=firing)


async def _unfinished_execution(log: Log, launch: Firing) -> str | None:
    for execution in launch.executions.values():
        if not await log.has(subjects.execution(execution, "finished")):
            return execution
    return None


async def launch_pending(log: Log, schedule: SavedSchedule, default_judge: str | None) -> None:
    """Launch the last firing's pending executions."""
    executions = schedule.last_launch.executions if schedule.last_launch else {}
    for experiment, execution in executions.items():
        if not await log.was_launched(execution):
            judge = schedule.default_judge or default_judge
            request = LaunchRequest(
                experiment=experiment, tags=schedule.tags, default_judge=judge, confirm=schedule.confirm
            )
            try:
                key = await keys.reauthorize(log, schedule.key_id, "editor", "launch an execution")
                await launches.launch(log, key, request, execution)
            except Refusal as refusal:
                await _drop_refused_launch(log, schedule.id, experiment, execution, str(refusal))


async def _drop_refused_launch(log: Log, id_: str, experiment: str, execution: str, cause: str) -> None:
    while True:
        known, sequence = await schedules.last(log, id_)
        if not known or not known.last_launch or known.last_launch.executions.get(experiment) != execution:
            return
        firing = known.last_launch.without(experiment, cause)
        last = firing if known.last_firing == known.last_launch else known.last_firing
        amended = known.changed(last_launch=firing, last_firing=last)
        if await log.append(ScheduleFired(at=now(), schedule=amended, firing=firing), sequence):
            return


async def run_now(log: Log, key: Key, id_: str, default_judge: str | None) -> Firing:
    key.require("editor", "run a schedule")
    while True:
        known, sequence = await schedules.current(log, id_)
        await schedules.require_not_stopped(log, known)
        fired = await next_firing(log, known, now(), manual=True)
        if await log.append(fired, sequence):
            break
    await launch_pending(log, fired.schedule, default_judge)
    after, _ = await schedules.last(log, id_)
    amended = after.last_launch if after else None
    return amended if amended and amended.instant == fired.firing.instant else fired.firing
