"""Remembers the facts of pages of scenarios, so that the API can open a large experiment without parsing all of it."""

import asyncio

from pydantic_core import to_json

from jurat_domain.experiment import Experiment
from jurat_domain.refusals import Unavailable
from jurat_domain.scenario_pages import PagedScenarios, PageFacts
from jurat_domain.stored import read_stored
from jurat_views.database import Connection, Database
from jurat_views.statements import SQL

_SECONDS = 1


async def project_page_facts(connection: Connection, experiment: Experiment) -> None:
    if not isinstance(experiment.scenarios, PagedScenarios):
        return
    pages = {page.digest: page for page in experiment.scenarios.pages}
    if new := [row["digest"] async for row in SQL.pages_without_facts(connection, digests=list(pages))]:
        rows = [{"digest": digest, "facts": to_json(pages[digest].facts).decode()} for digest in new]
        await SQL.add_page_facts(connection, rows)


async def find_page_facts(database: Database, digests: list[str]) -> dict[str, PageFacts]:
    """Give those that are known, or none while Postgres is down.

    Never fall back on another release's tables: only a row of this one shows that it can parse the page.
    """
    try:
        async with asyncio.timeout(_SECONDS), database.connection() as connection:
            rows = [row async for row in SQL.page_facts(connection, digests=digests)]
    except (Unavailable, TimeoutError):
        return {}
    return {row["digest"]: read_stored(PageFacts, row["facts"]) for row in rows}
