"""Reads the score history of experiments. Only finished executions of all scenarios count."""

from jurat_domain.execution import Score
from jurat_domain.limits import MAX_AGENTS
from jurat_domain.standing import full_selector
from jurat_views.queries import Queries
from jurat_views.rows import document


async def trends(queries: Queries, asked: list[tuple[str, str]], length: int) -> list[list[Score]]:
    """List the last `length` scores for each `(experiment, agent selector)` pair, oldest first."""
    found: list[list[Score]] = [[] for _ in asked]
    experiments, selectors = [pair[0] for pair in asked], [full_selector(pair[1]) for pair in asked]
    for row in await queries.rows("trends", experiments=experiments, selectors=selectors, length=length):
        found[row["place"] - 1].append(document(Score, row))
    return found


async def tested_selectors(queries: Queries, experiment: str) -> list[str]:
    """List the scored agent selectors, such as `bot@latest`, newest first."""
    rows = await queries.rows("tested_selectors", experiment=experiment, limit=MAX_AGENTS)
    return [row["stands_for"] for row in rows]
