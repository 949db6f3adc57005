"""Gathers what an experiment's page shows of its published runs."""

import asyncio
from typing import Any

from jurat_api.backend import Backend
from jurat_api.routes.verdicts import STEPS, get_rates
from jurat_domain.pages import RunQuery
from jurat_domain.staleness import StandingVerdict
from jurat_domain.versions import split_selector

NOT_PASSED = 6


async def production(jurat: Backend, verdicts: list[StandingVerdict], selector: str | None) -> dict[str, Any]:
    if not (pooled := [verdict for verdict in verdicts if verdict.pool]):
        return {"watched": None}
    watched = next((verdict for verdict in pooled if verdict.agent == selector), pooled[0])
    agent = split_selector(watched.agent)[0]
    query = RunQuery(experiment=watched.experiment, agent=agent, limit=NOT_PASSED)
    rates, failed, unjudged = await asyncio.gather(
        get_rates(jurat, watched.experiment, agent),
        jurat.queries.runs(query.model_copy(update={"verdict": "fail"})),
        jurat.queries.runs(query.model_copy(update={"verdict": "none"})),
    )
    recent = [run for run in failed.data + unjudged.data if run.ended_at and run.ended_at >= rates.start]
    recent.sort(key=lambda run: run.ended_at or rates.start, reverse=True)
    return {"pooled": pooled, "watched": watched, "rates": rates, "steps": STEPS, "not_passed": recent[:NOT_PASSED]}
