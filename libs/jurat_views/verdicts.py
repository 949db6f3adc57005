"""Which standing verdicts there are, and the execution behind each."""

from typing import NamedTuple

from jurat_domain.execution import Execution
from jurat_domain.limits import MAX_AGENTS, MAX_SLOTS
from jurat_domain.pages import ExperimentSummary
from jurat_domain.staleness import Terms, Tested, VerdictQuery
from jurat_domain.standing import full_selector
from jurat_views.queries import Queries


class Entry(NamedTuple):
    position: int
    experiment: str
    terms: Terms
    selector: str


async def entries(queries: Queries, query: VerdictQuery) -> list[Entry]:
    """All that come after the query's cursor."""
    found = []
    for row in await queries.rows("experiments_to_stand", query.experiment, query.agent and full_selector(query.agent)):
        experiment = ExperimentSummary.model_validate_json(row["document"])
        named = {full_selector(selector): selector for selector in experiment.agents}
        selectors = list(named.values())
        if query.agent:
            selectors = (
                [query.agent] if query.experiment or row["tested"] or full_selector(query.agent) in named else []
            )
        for position, selector in enumerate(selectors, row["sequence"] * MAX_AGENTS):
            found.append(Entry(position, experiment.id, Terms.model_validate_json(row["terms"]), selector))
    return [entry for entry in found if entry.position > (query.position or 0)]


async def newest(queries: Queries, asked: list[Entry]) -> list[Tested | None]:
    keys = [(entry.experiment, full_selector(entry.selector)) for entry in asked]
    found = {}
    for row in await queries.rows("newest_standing", [key[0] for key in keys], [key[1] for key in keys]):
        execution = Execution.model_validate_json(row["document"])
        agent = execution.agents[row["position"] % MAX_SLOTS]
        found[row["experiment"], row["selector"]] = Tested(execution, agent, row["experiment_digest"])
    return [found.get(key) for key in keys]
