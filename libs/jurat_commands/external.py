"""The runs of external agents: taking one, and saying how it ended."""

from datetime import datetime, timedelta
from time import monotonic

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_bus.offers import next_offer
from jurat_commands import agents
from jurat_commands.plans import plan_of
from jurat_domain.events import RunQueued, RunStarted
from jurat_domain.inbox import OfferedRun
from jurat_domain.plan import Plan, Slot, split_run_id
from jurat_domain.refusals import NotFound, Refusal


async def take(log: Log, agent: str, wait: float) -> OfferedRun | None:
    """The time limit starts anew, so that the time in the queue is not the agent's."""
    await agents.select(log, agent)
    give_up = monotonic() + wait
    while True:
        async with next_offer(log, agent) as queued:
            if isinstance(queued, RunQueued) and (offer := await _claim(log, queued)):
                return offer
        if queued is None and monotonic() >= give_up:
            return None


async def _claim(log: Log, queued: RunQueued) -> OfferedRun | None:
    if queued.deadline is None or await log.has(subjects.run(queued.run_id, "ended")):
        return None
    started = RunStarted(at=now(), run_id=queued.run_id, attempt=1)
    if await log.has(subjects.execution(queued.execution, "stopped")) or not await log.append(started):
        return None
    deadline = started.at + (queued.deadline - queued.at)
    return OfferedRun(run_id=queued.run_id, prompt=queued.prompt or "", context=queued.context, deadline=deadline)


async def deadline_of(log: Log, queued: RunQueued) -> tuple[datetime, datetime]:
    """When the run's time began, and when it is up."""
    started = await log.last(subjects.run(queued.run_id, "started.1"), RunStarted)
    began = started.at if started else queued.at
    return began, began + (queued.deadline - queued.at if queued.deadline else timedelta())


async def offered(log: Log, run: str) -> tuple[Plan, Slot, RunQueued]:
    """Refuses any run but a queued one of an external agent."""
    execution, slot = split_run_id(run)
    try:
        plan = await plan_of(log, execution)
        agent = plan.slot(slot).agent
    except (NotFound, IndexError):
        raise Refusal.at(["run_id"], f"there is no run '{run}'") from None
    if queued := await log.last(subjects.offered(run, agent.id), RunQueued):
        return plan, plan.slot(slot), queued
    raise Refusal.at(["run_id"], f"'{run}' is not a queued run of an external agent")
