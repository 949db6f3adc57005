"""Counts an execution's slots by tag."""

import asyncio

from jurat_domain.execution import Execution
from jurat_domain.scoring import AGENT_FAULTS
from jurat_domain.tag_results import Decided, TagBreakdown, TagTally, break_down
from jurat_views.queries import Queries


async def tag_breakdown(
    queries: Queries, execution: Execution, limit: int | None, only: str | None = None
) -> TagBreakdown:
    planned = await queries.rows("scenarios_by_tag", execution=execution.id, tag=only)
    if not planned:
        return TagBreakdown(tags=[])
    agents = len(execution.agents)
    tallies = {tag: TagTally(tag, scenarios, [Decided()] * agents) for tag, scenarios in planned}
    decided = await queries.rows(
        "verdicts_by_tag",
        execution=execution.id,
        tag=only,
        repetitions=execution.repetitions,
        agents=agents,
        faults=AGENT_FAULTS,
    )
    for tag, agent, *counts in decided:
        tallies[tag].agents[agent] = Decided(*counts)
    return await asyncio.to_thread(break_down, execution, list(tallies.values()), limit)
