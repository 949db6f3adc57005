"""Hands queued runs to the workers of external agents, and tracks their deadlines."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from time import monotonic

from jurat_bus import subjects
from jurat_bus.external_queue import next_offer
from jurat_bus.log import Log, now
from jurat_commands import agents
from jurat_commands.plans import plan_of
from jurat_domain.events import RunQueued, RunStarted
from jurat_domain.exchange.inbox import OfferedRun
from jurat_domain.plan import Plan, Slot, split_run_id
from jurat_domain.refusals import Conflict, NotFound, Refusal

_GRACE_AFTER_TAKE = timedelta(seconds=1)


async def take(
    log: Log, agent: str, wait: float, disconnected: Callable[[], Awaitable[bool]] | None = None
) -> OfferedRun | None:
    """Claim the agent's next queued run. Its time limit restarts, so time in the queue does not count."""
    await agents.select(log, agent)
    give_up = monotonic() + wait
    while True:
        async with next_offer(log, agent) as queued:
            if disconnected and await disconnected():
                raise Conflict("the worker no longer waits for a run")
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


async def deadline_of(log: Log, queued: RunQueued) -> tuple[datetime | None, datetime]:
    """Return when a worker took the run, if one has, and when the run times out."""
    limit = queued.deadline - queued.at if queued.deadline else timedelta()
    if started := await log.last(subjects.run(queued.run_id, "started.1"), RunStarted):
        return started.at, started.at + limit
    # A queued run's clock restarts whenever another run of its execution is taken.
    other = await log.last(subjects.runs(queued.execution, "started.1"), RunStarted)
    waiting_since = max(queued.at, other.at + _GRACE_AFTER_TAKE) if other else queued.at
    return None, waiting_since + limit


async def offered(log: Log, run: str) -> tuple[Plan, Slot, RunQueued]:
    execution, slot = split_run_id(run)
    try:
        plan = await plan_of(log, execution)
        agent = plan.slot(slot).agent
    except (NotFound, IndexError):
        raise Refusal.at(["run_id"], f"there is no run '{run}'") from None
    if queued := await log.last(subjects.offered(run, agent.id), RunQueued):
        return plan, plan.slot(slot), queued
    raise Refusal.at(["run_id"], f"'{run}' is not a queued run of an external agent")
