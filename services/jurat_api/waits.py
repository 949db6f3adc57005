"""Works out what an idle execution is waiting for."""

from datetime import timedelta
from time import monotonic
from typing import Literal

from jurat_bus.discovery import discover_replicas
from jurat_bus.log import Log, now
from jurat_commands.plans import plan_of
from jurat_commands.single_flight import SingleFlight
from jurat_domain.execution import Execution
from jurat_domain.waiting import Presence, Wait

IDLE = timedelta(seconds=1)
_SERVICES: tuple[Literal["runner", "judge", "scheduler", "verdict"], ...] = ("runner", "judge", "scheduler", "verdict")


class Waits:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._replicas: SingleFlight[list[Presence]] = SingleFlight(1)

    async def explain(self, execution: Execution) -> Execution:
        if execution.status == "running" and now() - execution.active_at >= IDLE:
            execution.waiting_for = await self._wait_of(execution)
        return execution

    async def _wait_of(self, execution: Execution) -> Wait | None:
        # Keyed by the current second, to ask the replicas at most once a second.
        replicas = await self._replicas.get(int(monotonic()), lambda: discover_replicas(self._log))
        if full := next((replica.storage for replica in replicas if replica.storage), None):
            return full.model_copy(update={"since": execution.active_at})
        if waits := [replica.waits[execution.id] for replica in replicas if execution.id in replica.waits]:
            return min(waits, key=lambda wait: wait.since)
        plan = await plan_of(self._log.of(execution.project), execution.id)
        agents = plan.agents if plan.origin == "agent" else []
        external = [agent.id for agent in agents if agent.definition.kind == "external"]
        running = {replica.service for replica in replicas}
        if len(external) == len(agents):
            running.add("runner")  # No agent needs a runner, so never report it as missing.
        if missing := next((service for service in _SERVICES if service not in running), None):
            return Wait(what=missing, since=execution.active_at, detail=f"no {missing} service is running")
        if external:
            detail = f"a worker of the external agent {', '.join(external)} has to take a run or end one"
            return Wait(what="external_agent", since=execution.active_at, detail=detail)
        return None
