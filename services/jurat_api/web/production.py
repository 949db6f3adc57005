"""Gathers what an experiment's page shows of its published runs."""

import asyncio
from typing import Any

from jurat_api.backend import Backend
from jurat_api.routes.verdicts import STEPS, get_rates
from jurat_bus.log import now
from jurat_domain.experiment import Experiment
from jurat_domain.staleness import StandingVerdict
from jurat_domain.versions import split_selector
from jurat_views.pools import Window

NOT_PASSED = 6


async def production(
    jurat: Backend, experiment: Experiment, verdicts: list[StandingVerdict], selector: str | None
) -> dict[str, Any]:
    if not (pooled := [verdict for verdict in verdicts if verdict.pool]):
        return {"watched": None}
    watched = next((verdict for verdict in pooled if verdict.agent == selector), pooled[0])
    agent = split_selector(watched.agent)[0]
    window = Window(jurat.queries, experiment.id, agent, now(), experiment.window)
    rates, not_passed = await asyncio.gather(get_rates(jurat, experiment.id, agent), window.not_passed(NOT_PASSED))
    return {"pooled": pooled, "watched": watched, "rates": rates, "steps": STEPS, "not_passed": not_passed}
