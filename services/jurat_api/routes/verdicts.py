"""Lists standing verdicts."""

from datetime import timedelta
from typing import Annotated

from fastapi import Query

from jurat_api.backend import Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_api.standing import read_verdicts
from jurat_bus.log import now
from jurat_commands import agents, experiments
from jurat_domain.base import Id
from jurat_domain.monitoring.pooling import Deployment, Rates
from jurat_domain.pages import Page
from jurat_domain.staleness import StandingVerdict, VerdictQuery
from jurat_views.pools import Window

router = keyed_router("verdicts")

STEPS = 40


@router.get("/verdicts")
async def list_verdicts(jurat: Jurat, query: Annotated[VerdictQuery, Query()]) -> Page[StandingVerdict]:
    """List a verdict for each agent selector of each experiment. Answer 503 if the read models lag."""
    async with log_timeout():  # Refuse an unknown experiment or agent.
        if query.experiment:
            await experiments.current(jurat.log, query.experiment)
        if query.agent:
            await agents.select(jurat.log, query.agent.partition("@")[0])
    await jurat.catch_up()
    return await read_verdicts(jurat, query)


@router.get("/experiments/{id}/rates")
async def get_rates(jurat: Jurat, id: Id, agent: Id) -> Rates:
    """Give the pass rate of an agent's published runs over the window, with the deployments in it."""
    experiment = await jurat.call(experiments.current(jurat.log, id))
    await jurat.call(agents.select(jurat.log, agent))
    history, _ = await jurat.call(agents.history(jurat.log, agent))
    window = Window(jurat.queries, id, agent, now(), experiment.window)
    start = await window.first_run_at() or window.start
    step = max(timedelta(seconds=1), (window.end - start) / STEPS)
    deployments = [
        Deployment(
            agent_version=each.version, revision=each.definition.revision, at=each.deployed_at or each.created_at
        )
        for each in history.versions.values()
    ]
    return Rates(
        start=start,
        end=window.end,
        step=step.total_seconds(),
        points=await window.rates(start, step),
        deployments=[each for each in deployments if each.at >= start],
    )
