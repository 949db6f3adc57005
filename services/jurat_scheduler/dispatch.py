"""Starts one run on a runner or an external agent, or takes it from an existing record."""

import asyncio
from datetime import datetime

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import external, imports
from jurat_commands.stops import halt
from jurat_domain.endings import ending_of
from jurat_domain.events import RunEnded, RunFailed, RunOutdated, RunQueued
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.record import with_prompt
from jurat_domain.redo import needs_rerun


async def dispatch(log: Log, plan: Plan, queued: RunQueued) -> None:
    """Queue or copy the run. May sleep until a deadline, so cancel the task once the run has a verdict."""
    if parent := plan.parent_run(queued.slot):
        ending = await log.last(subjects.run(parent, "ended"), RunEnded)
        if ending is None and await log.is_deleted(split_run_id(parent)[0]):
            await halt(log, queued.execution, "its parent was deleted")
            return
        if ending is None and await log.has(subjects.run(parent, "ended")):
            await halt(log, queued.execution, f"the record of {parent} is lost from the log: run `jurat doctor`")
            return
        if not needs_rerun(plan, ending):
            if ending is None:
                ending = RunFailed(at=now(), run_id=parent, status="cancelled", message="the parent has no run here")
            if plan.origin == "trace" and await log.has(subjects.run(parent, "outdated")):
                await log.append(RunOutdated(at=now(), run_id=queued.run_id))
            await log.append(ending.model_copy(update={"at": now(), "run_id": queued.run_id, "copied_from": parent}))
            return
    match plan.origin:
        case "agent" if queued.deadline:
            if not await log.append(queued):
                queued = await log.last(subjects.of(queued), RunQueued) or queued
            await _enforce_deadline(log, queued)
        case "agent":
            await log.append(queued)
        case "upload":
            await _append_upload(log, plan, queued)
        case "trace":
            pass  # The importer appends the record, however long it is down.
        case "event":
            # The inbox appends the record. If that never happens, fail the run.
            await asyncio.sleep(plan.patience)
            await _wait_for_inbox(log, now())
            await log.append(RunFailed(at=now(), run_id=queued.run_id, status="error", message="its record never came"))


async def _append_upload(log: Log, plan: Plan, queued: RunQueued) -> None:
    scenario = plan.slot(queued.slot).scenario
    if (transcript := await imports.uploaded(log, queued.run_id)) is None:
        await log.append(RunFailed(at=now(), run_id=queued.run_id, status="error", message="no record was uploaded"))
        return
    uploaded_steps = len(transcript.record)
    if not transcript.has_prompt:
        transcript.record = with_prompt(scenario.prompt, transcript.record)
    ending = ending_of(queued.run_id, transcript, scenario.budget, now())
    if transcript.masking:
        ending.masking = transcript.masking.shifted(len(transcript.record) - uploaded_steps)
    await log.append(ending)


async def _enforce_deadline(log: Log, queued: RunQueued) -> None:
    deadline = queued.deadline or queued.at
    while True:
        await asyncio.sleep((deadline - now()).total_seconds())
        began, deadline = await external.deadline_of(log, queued)
        if deadline <= now():
            break
    await _wait_for_inbox(log, deadline)
    message = "no worker took the run within its time limit" if began is None else "no answer within the time limit"
    record = with_prompt(queued.prompt, [])
    await log.append(RunFailed(at=now(), run_id=queued.run_id, status="time_limit", message=message, record=record))


async def _wait_for_inbox(log: Log, moment: datetime) -> None:
    """Wait until the importer has handled the events received by `moment`, so that a timely answer counts."""
    while (oldest := await log.inbox.oldest()) and oldest <= moment:
        await asyncio.sleep(0.2)
