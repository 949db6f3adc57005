"""Finds the executions that one is linked with: its bases, and its retries and rejudges."""

from collections.abc import Iterable, Sequence

from jurat_domain.comparing.previous import Bases, Candidate, bases_for
from jurat_domain.execution import Execution
from jurat_views.queries import Queries
from jurat_views.rows import document

_CANDIDATES_PER_AGENT = 1000
_CHILDREN = 5


async def bases_of(queries: Queries, executions: Sequence[Execution]) -> list[list[Bases]]:
    """Choose the bases for each of these executions of one experiment."""
    ended = [each for each in executions if each.status != "running"]
    if not ended:
        return [[] for _ in executions]
    rows = await queries.rows(
        "base_candidates",
        experiment=ended[0].experiment,
        agents=list({agent.id for each in ended for agent in each.agents}),
        before=max(each.ran_at for each in ended),
        limit=_CANDIDATES_PER_AGENT,
    )
    candidates = [Candidate(*row) for row in rows]
    return [bases_for(each, candidates) for each in executions]


async def children_of(queries: Queries, execution: str) -> list[Execution]:
    """List the newest retries and rejudges of an execution."""
    return [document(Execution, row) for row in await queries.rows("children", execution=execution, limit=_CHILDREN)]


async def not_deleted(queries: Queries, executions: Iterable[str | None]) -> set[str]:
    ids = list(filter(None, executions))
    return {row["id"] for row in await queries.rows("kept_executions", ids=ids)} if ids else set()
