import asyncio
from typing import Annotated

from fastapi import Query

from jurat_api.backend import Backend, Jurat, reaching_log
from jurat_api.router import keyed_router
from jurat_api.routes.executions import get_execution
from jurat_commands.deletions import require_ended
from jurat_commands.once import Once
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.execution import Execution
from jurat_domain.pages import ExecutionId
from jurat_domain.refusals import Unavailable
from jurat_domain.versions import Selector
from jurat_views.outcomes import sheet_of

router = keyed_router("executions")

_KEPT_FLIPS = 100_000


def _weight(comparison: Comparison) -> int:
    return min(_KEPT_FLIPS, 1000 + sum(len(pair.flips) for pair in comparison.agents))


_recent: Once[Comparison] = Once(_KEPT_FLIPS, _weight)
"""The web app asks again for each flip that it shows."""


async def _ended(jurat: Backend, id: str) -> Execution:
    if (execution := await get_execution(jurat, id)).status != "running":
        return execution
    async with reaching_log():
        await require_ended(jurat.log, id)
    if (execution := await get_execution(jurat, id, wait=2)).status == "running":
        raise Unavailable("the read models have not reached the end of this execution yet")
    return execution


@router.get("/executions/{id}/outcomes")
async def get_outcomes(jurat: Jurat, id: ExecutionId) -> Outcomes:
    """All that a comparison needs of an ended execution."""
    sheet = await sheet_of(jurat.queries, await _ended(jurat, id))
    return await asyncio.to_thread(sheet.outcomes)


@router.get("/executions/{id}/comparison")
async def get_comparison(
    jurat: Jurat,
    id: ExecutionId,
    new: Annotated[ExecutionId | None, Query()] = None,
    base_agent: Annotated[Selector | None, Query()] = None,
    new_agent: Annotated[Selector | None, Query()] = None,
) -> Comparison:
    """How the execution `new` did against this one. Without `new`, this one's agents are compared."""
    executions = [await _ended(jurat, each) for each in (id, new) if each]

    async def load() -> Comparison:
        base, *other = await asyncio.gather(*(sheet_of(jurat.queries, each) for each in executions))
        return await asyncio.to_thread(compare, base, other[0] if other else None, base_agent, new_agent)

    # A run may still end after its execution was stopped.
    return await _recent.get((id, new, base_agent, new_agent, *(each.active_at for each in executions)), load)
