"""Reads the executions that hold each scenario's last result."""

from collections.abc import AsyncIterator, Sequence

from jurat_domain.execution import Execution
from jurat_domain.last_results import PastExecution, positions_of, supersedes_earlier
from jurat_domain.plan import PinnedAgent
from jurat_views.queries import Queries
from jurat_views.rows import document

_PAGE = 200


async def past_executions(queries: Queries, experiment: str, agents: Sequence[PinnedAgent]) -> list[PastExecution]:
    """List the executions since each agent last ran every scenario, that one included, oldest first."""
    found: dict[int, Execution] = {}
    open_agents = list(agents)
    async for sequence, execution in _newest_first(queries, experiment, [agent.id for agent in agents]):
        if present := [agent for agent in open_agents if positions_of(agent, execution)]:
            found[sequence] = execution
            if supersedes_earlier(execution):
                open_agents = [agent for agent in open_agents if agent not in present]
        if not open_agents:
            break
    return [
        PastExecution(found[sequence], scenarios, digests, frozenset(passed or ()), frozenset(decided or ()))
        for sequence, scenarios, digests, passed, decided in await queries.rows("slot_verdicts", sequences=list(found))
    ]


async def _newest_first(queries: Queries, experiment: str, agents: list[str]) -> AsyncIterator[tuple[int, Execution]]:
    before = None
    filters = {"experiment": experiment, "agents": agents, "limit": _PAGE}
    while rows := await queries.rows("executions_by_agents", before=before, **filters):
        for row in rows:
            yield row["sequence"], document(Execution, row)
        before = rows[-1]["sequence"]
