"""Finds the execution behind each standing verdict: the latest full one of an experiment and agent selector."""

from typing import NamedTuple

from jurat_domain.execution import Execution
from jurat_domain.limits import MAX_AGENTS, MAX_SLOTS
from jurat_domain.pages import ExperimentSummary
from jurat_domain.staleness import Terms, Tested, VerdictQuery
from jurat_domain.standing import full_selector, in_place_of_named
from jurat_domain.stored import read_stored
from jurat_domain.versions import split_selector
from jurat_views.queries import Queries
from jurat_views.rows import document


class Entry(NamedTuple):
    position: int
    experiment: str
    terms: Terms
    selector: str
    is_pooled: bool
    """Whether the agent is monitored, or has had runs published."""


async def entries(queries: Queries, query: VerdictQuery) -> list[Entry]:
    found = []
    wanted = query.agent and full_selector(query.agent)
    rows = await queries.rows("experiments_for_verdicts", experiment=query.experiment, selector=wanted)
    experiments = [document(ExperimentSummary, row) for row in rows]
    shown = await selectors_shown(queries, experiments)
    for experiment, row in zip(experiments, rows, strict=True):
        named = {full_selector(selector): selector for selector in experiment.agents}
        selectors = list(named.values()) or shown[experiment.id]
        if query.agent:
            is_tested = row["tested"] or split_selector(query.agent)[0] in row["pooled_agents"]
            selectors = [query.agent] if query.experiment or is_tested or wanted in named else []
        for position, selector in enumerate(selectors, row["sequence"] * MAX_AGENTS):
            is_pooled = row["is_monitored"] or split_selector(selector)[0] in row["pooled_agents"]
            found.append(Entry(position, experiment.id, read_stored(Terms, row["terms"]), selector, is_pooled))
    return [entry for entry in found if entry.position > (query.position or 0)]


async def selectors_shown(queries: Queries, experiments: list[ExperimentSummary]) -> dict[str, list[str]]:
    """List each experiment's agents or, if it names none, those that it was launched with."""
    shown = {experiment.id: experiment.agents for experiment in experiments}
    if unnamed := [experiment.id for experiment in experiments if not experiment.agents]:
        for row in await queries.rows("launched_with", experiments=unnamed):
            shown[row["experiment"]] = in_place_of_named(row["selectors"])[:MAX_AGENTS]
    return shown


async def newest(queries: Queries, asked: list[Entry]) -> list[Tested | None]:
    experiments = [entry.experiment for entry in asked]
    selectors = [full_selector(entry.selector) for entry in asked]
    found = {}
    for row in await queries.rows("newest_standing", experiments=experiments, selectors=selectors):
        execution = document(Execution, row)
        agent = execution.agents[row["position"] % MAX_SLOTS]
        found[row["experiment"], row["selector"]] = Tested(execution, agent, row["experiment_digest"])
    return [found.get(key) for key in zip(experiments, selectors, strict=True)]
