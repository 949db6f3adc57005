"""Lists standing verdicts."""

import asyncio
from typing import Annotated

from fastapi import Query

from jurat_api.backend import Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_bus.log import Log, now
from jurat_commands import agents, experiments
from jurat_domain.pages import Page
from jurat_domain.staleness import StandingVerdict, Tested, Today, VerdictQuery, standing_verdict
from jurat_views.verdicts import Entry, entries, newest

router = keyed_router("verdicts")


@router.get("/verdicts")
async def list_verdicts(jurat: Jurat, query: Annotated[VerdictQuery, Query()]) -> Page[StandingVerdict]:
    """List a verdict for each agent selector of each experiment. Answer 503 if the read models lag."""
    async with log_timeout():  # Refuse an unknown experiment or agent.
        if query.experiment:
            await experiments.current(jurat.log, query.experiment)
        if query.agent:
            await agents.select(jurat.log, query.agent.partition("@")[0])
    await jurat.catch_up()
    found = await entries(jurat.queries, query)
    page = found[: query.limit]
    judge = query.default_judge or jurat.settings.judge
    tested = zip(page, await newest(jurat.queries, page), strict=True)
    async with log_timeout():
        data = await asyncio.gather(*(_as_of_today(jurat.log, *pair, judge) for pair in tested))
    return Page(data=data, next_cursor=str(page[-1].position) if len(found) > len(page) else None)


async def _as_of_today(log: Log, entry: Entry, tested: Tested | None, default_judge: str | None) -> StandingVerdict:
    if tested is None:
        return StandingVerdict(experiment=entry.experiment, agent=entry.selector)
    agent = await agents.select(log, entry.selector)
    return standing_verdict(entry.selector, tested, Today(entry.terms, agent.digest, default_judge, now()))
