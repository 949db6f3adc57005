"""Loads an execution's plan."""

from functools import cache

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.single_flight import SingleFlight
from jurat_domain.events import ExecutionLaunched
from jurat_domain.limits import MAX_SCENARIOS
from jurat_domain.plan import Plan
from jurat_domain.refusals import NotFound


@cache
def _plans(_log: Log) -> SingleFlight[Plan]:
    return SingleFlight(3 * MAX_SCENARIOS, weigh=lambda plan: 100 + len(plan.experiment.scenarios))


async def plan_of(log: Log, execution: str) -> Plan:
    async def load() -> Plan:
        if launch := await log.last(subjects.execution(execution, "launched"), ExecutionLaunched):
            return launch.plan
        raise NotFound(f"there is no execution '{execution}'")

    return await _plans(log.root).get((log.project, execution), load)


async def require_not_deleted(log: Log, execution: str) -> None:
    if await log.is_deleted(execution):
        raise NotFound(f"the execution '{execution}' was deleted")
