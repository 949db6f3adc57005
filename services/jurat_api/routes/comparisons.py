"""Compares executions, and re-runs their suspects: the scenarios that seem to have regressed."""

import asyncio

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router
from jurat_api.routes.executions import get_execution
from jurat_commands import confirmations
from jurat_commands.deletions import require_ended
from jurat_commands.single_flight import SingleFlight
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.comparing.table import OutcomeTable
from jurat_domain.confirming import ConfirmRequest
from jurat_domain.execution import Execution
from jurat_domain.pages import ExecutionId
from jurat_domain.refusals import Unavailable
from jurat_domain.versions import Selector
from jurat_views.outcomes import confirmation_of, outcome_table

router = keyed_router("executions")

_CACHE_SIZE = 100_000


def _cache_cost(comparison: Comparison) -> int:
    listed = sum(len(pair.flips) + len(pair.tags) for pair in comparison.agents)
    return min(_CACHE_SIZE, 1000 + len(comparison.suspects) + listed)


_cache: SingleFlight[Comparison] = SingleFlight(_CACHE_SIZE, _cache_cost)
"""The web app requests the whole comparison again for each changed scenario that it shows."""


async def _ended(jurat: Jurat, id: str) -> Execution:
    """Return an ended execution. If the read models show it running, ask the log, since they may lag."""
    if (execution := await get_execution(jurat, id)).status != "running":
        return execution
    await jurat.call(require_ended(jurat.log, id))
    if (execution := await get_execution(jurat, id, wait=2)).status == "running":
        raise Unavailable("the read models have not reached the end of this execution yet")
    return execution


async def _table(jurat: Jurat, id: str) -> OutcomeTable:
    return await outcome_table(jurat.queries, await _ended(jurat, id), await confirmation_of(jurat.queries, id))


@router.get("/executions/{id}/outcomes")
async def get_outcomes(jurat: Jurat, id: ExecutionId) -> Outcomes:
    """Return an ended execution's outcomes, to save as a baseline."""
    return await asyncio.to_thread((await _table(jurat, id)).outcomes)


@router.get("/executions/{id}/comparison")
async def get_comparison(
    jurat: Jurat,
    id: ExecutionId,
    new: ExecutionId | None = None,
    base_agent: Selector | None = None,
    new_agent: Selector | None = None,
) -> Comparison:
    """Compare execution `new` with execution `id`, or else the agents within `id`."""
    sides = [(await _ended(jurat, each), await confirmation_of(jurat.queries, each)) for each in (id, new) if each]

    async def load() -> Comparison:
        base, *other = await asyncio.gather(*(outcome_table(jurat.queries, *side) for side in sides))
        return await asyncio.to_thread(compare, base, other[0] if other else None, base_agent, new_agent)

    # Put `active_at` in the cache key, since a run may end after its execution was stopped.
    states = [(execution.active_at, confirming.model_dump_json()) for execution, confirming in sides]
    return await _cache.get((id, new, base_agent, new_agent, *states), load)


@router.post("/executions/{id}/confirm", status_code=202)
async def confirm(jurat: Jurat, key: Caller, id: ExecutionId, request: ConfirmRequest) -> Execution | None:
    """Re-run the scenarios that seem to have regressed, until one proves broken or all prove flaky.

    Returns the running round of re-runs, or null if there is nothing to confirm. Each round launches the next.
    """
    key.require("editor", "confirm an execution")
    running = await jurat.call(confirmations.running_round(jurat.log, id))
    await jurat.catch_up()
    if running:
        return await get_execution(jurat, running)
    agents = request.base_agent, request.new_agent
    if request.baseline:
        comparison = await asyncio.to_thread(
            compare, OutcomeTable.of(request.baseline), await _table(jurat, id), *agents
        )
    else:
        comparison = await get_comparison(jurat, request.base or id, id if request.base else None, *agents)
    execution = await _ended(jurat, id)
    running = await jurat.write(confirmations.confirm(jurat.log, key, execution, comparison, request.max_cost))
    return await get_execution(jurat, running) if running else None
