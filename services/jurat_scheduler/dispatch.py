"""Getting a slot its run: from a runner, from an external agent, or from a record that exists."""

import asyncio
from datetime import datetime

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import external, imports
from jurat_commands.stops import halt
from jurat_domain.endings import ending_of
from jurat_domain.events import RunEnded, RunFailed, RunQueued
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.record import with_prompt
from jurat_domain.redo import runs_again


async def dispatch(log: Log, plan: Plan, queued: RunQueued) -> None:
    """It may wait for a deadline, so cancel it once the slot has its verdict."""
    if parent := plan.parent_run(queued.slot):
        ending = await log.last(subjects.run(parent, "ended"), RunEnded)
        if ending is None and await log.has(subjects.execution(split_run_id(parent)[0], "deleted")):
            await halt(log, queued.execution, "its parent was deleted")
            return
        if not runs_again(plan, ending):
            ending = ending or RunFailed(
                at=now(), run_id=parent, status="cancelled", message="the parent has no run here"
            )
            await log.append(ending.model_copy(update={"at": now(), "run_id": queued.run_id, "copied_from": parent}))
            return
    match plan.origin:
        case "agent" if queued.deadline:
            if not await log.append(queued):
                queued = await log.last(subjects.of(queued), RunQueued) or queued
            await _hold_to_deadline(log, queued)
        case "agent":
            await log.append(queued)
        case "upload":
            await _bring_upload(log, plan, queued)
        case "event":
            # Whoever launched it appends the record next, or is given the event again.
            await asyncio.sleep(plan.patience)
            await _after_inbox(log, now())
            await log.append(RunFailed(at=now(), run_id=queued.run_id, status="error", message="its record never came"))


async def _bring_upload(log: Log, plan: Plan, queued: RunQueued) -> None:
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


async def _hold_to_deadline(log: Log, queued: RunQueued) -> None:
    deadline = queued.deadline or queued.at
    while True:
        await asyncio.sleep((deadline - now()).total_seconds())
        began, deadline = await external.deadline_of(log, queued)
        if deadline <= now():
            break
    await _after_inbox(log, deadline)
    message = "no worker took the run within its time limit" if began is None else "no answer within the time limit"
    record = with_prompt(queued.prompt, [])
    await log.append(RunFailed(at=now(), run_id=queued.run_id, status="time_limit", message=message, record=record))


async def _after_inbox(log: Log, moment: datetime) -> None:
    """An answer that came in time counts, however late the importer gets to it."""
    while (oldest := await log.inbox.oldest()) and oldest <= moment:
        await asyncio.sleep(0.2)
