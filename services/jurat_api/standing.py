"""Reads standing verdicts: those of executions, and those that pool published runs."""

import asyncio

from jurat_api.backend import Backend, log_timeout
from jurat_api.pooled_verdicts import pooled_verdict
from jurat_bus.log import now
from jurat_commands import agents
from jurat_domain.pages import Page
from jurat_domain.refusals import NotFound
from jurat_domain.staleness import StandingVerdict, Tested, Today, VerdictQuery, standing_verdict, worse_of
from jurat_views.verdicts import Entry, entries, newest


async def read_verdicts(jurat: Backend, query: VerdictQuery) -> Page[StandingVerdict]:
    found = await entries(jurat.queries, query)
    page = found[: query.limit]
    judge = query.default_judge or jurat.settings.judge
    tested = zip(page, await newest(jurat.queries, page), strict=True)
    async with log_timeout():
        data = await asyncio.gather(*(_as_of_today(jurat, *pair, judge) for pair in tested))
    return Page(data=data, next_cursor=str(page[-1].position) if len(found) > len(page) else None)


async def _as_of_today(jurat: Backend, entry: Entry, tested: Tested | None, judge: str | None) -> StandingVerdict:
    agent_digest = await _agent_digest(jurat, entry.selector) if tested else ""
    today = Today(entry.terms, agent_digest, judge, now())
    executed = standing_verdict(entry.selector, tested, today) if tested else None
    pooled = await pooled_verdict(jurat, entry.experiment, entry.selector, today) if entry.is_pooled else None
    if executed and pooled:
        return worse_of(executed, pooled)
    return executed or pooled or StandingVerdict(experiment=entry.experiment, agent=entry.selector)


async def _agent_digest(jurat: Backend, selector: str) -> str:
    """Give "" for a label that was removed, which makes its verdict stale."""
    try:
        return (await agents.select(jurat.log, selector)).digest
    except NotFound:
        return ""
