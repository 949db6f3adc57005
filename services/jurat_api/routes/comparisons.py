import asyncio
from typing import Annotated

from fastapi import Query

from jurat_api.backend import Backend, Jurat, reaching_log
from jurat_api.router import keyed_router
from jurat_api.routes.executions import get_execution
from jurat_commands.deletions import require_ended
from jurat_commands.once import Once
from jurat_commands.plans import plan_of
from jurat_domain.comparison import Comparison, compare
from jurat_domain.outcomes import Outcomes
from jurat_domain.pages import ExecutionId
from jurat_domain.refusals import Unavailable
from jurat_domain.versions import Selector
from jurat_views.outcomes import slot_outcomes

router = keyed_router("executions")

_KEPT_SLOTS = 50_000
_recent: Once[Outcomes] = Once(_KEPT_SLOTS, weigh=lambda outcomes: 100 + outcomes.execution.counts.total)
"""One base is compared with again and again."""


async def _outcomes(jurat: Backend, id: str) -> Outcomes:
    async with reaching_log():
        await require_ended(jurat.log, id)
        plan = await plan_of(jurat.log, id)
    if (execution := await get_execution(jurat, id, wait=2)).status == "running":
        raise Unavailable("the read models have not reached the end of this execution yet")

    async def load() -> Outcomes:
        return await asyncio.to_thread(Outcomes.of, execution, plan, await slot_outcomes(jurat.queries, execution))

    return await (_recent.get((id, execution.active_at), load) if plan.total <= _KEPT_SLOTS / 2 else load())


@router.get("/executions/{id}/outcomes")
async def get_outcomes(jurat: Jurat, id: ExecutionId) -> Outcomes:
    """All that a comparison needs of an ended execution."""
    return await _outcomes(jurat, id)


@router.get("/executions/{id}/comparison")
async def get_comparison(
    jurat: Jurat,
    id: ExecutionId,
    new: Annotated[ExecutionId | None, Query()] = None,
    base_agent: Annotated[Selector | None, Query()] = None,
    new_agent: Annotated[Selector | None, Query()] = None,
) -> Comparison:
    """How the execution `new` did against this one. Without `new`, this one's agents are compared."""
    base = await _outcomes(jurat, id)
    other = await _outcomes(jurat, new) if new else None
    return await asyncio.to_thread(compare, base, other, base_agent, new_agent)
