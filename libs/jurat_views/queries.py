"""Queries the read models."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from asyncpg import Record

from jurat_domain.base import DEFAULT_PROJECT, Model
from jurat_domain.exchange.inbox import Rejection
from jurat_domain.exchange.webhooks import ShownDelivery, ShownWebhook, Webhook
from jurat_domain.execution import Execution, Score
from jurat_domain.keys import Key
from jurat_domain.pages import ExecutionQuery, ExperimentSummary, Page, PageQuery, RunQuery, ScoreQuery
from jurat_domain.plan import split_run_id
from jurat_domain.refusals import NotFound
from jurat_domain.run import Run
from jurat_domain.schedules import Firing, SavedSchedule
from jurat_domain.stored import read_stored
from jurat_domain.versions import AgentVersion
from jurat_views.database import Database, TablesMissing
from jurat_views.releases import fallback_schema
from jurat_views.rows import document, run_of
from jurat_views.statements import SCHEMA, SQL

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Queries:
    """Reads one project. Every statement is given it as `:project`."""

    database: Database
    project: str = DEFAULT_PROJECT

    async def projects(self) -> list[str]:
        """Name all projects that hold an agent or an experiment."""
        return [row["project"] for row in await self.rows("projects")]

    async def position(self) -> int:
        """Return the sequence of the last event applied to the tables that queries read."""
        return int((await self.one("position", "get_position"))["sequence"])

    async def execution(self, execution: str) -> Execution:
        return document(Execution, await self.one(f"execution '{execution}'", "execution", id=execution))

    async def executions(self, query: ExecutionQuery) -> Page[Execution]:
        agent = f"{query.agent or ''}@{query.version}" if query.version else query.agent
        return await self.page("executions", partial(document, Execution), query, agent=agent)

    async def slots(self, execution: str, query: RunQuery) -> Page[Run]:
        row = await self.one(f"execution '{execution}'", "execution", id=execution)
        return await self.page("slots", run_of, query, sequence=row["sequence"])

    async def run(self, run: str) -> Run:
        execution, slot = split_run_id(run)
        return run_of(await self.one(f"run '{run}'", "run", execution=execution, slot=slot))

    async def runs(self, query: RunQuery) -> Page[Run]:
        return await self.page("runs", run_of, query)

    async def scores(self, query: ScoreQuery) -> Page[Score]:
        return await self.page("scores", partial(document, Score), query)

    async def agents(self, query: PageQuery) -> Page[AgentVersion]:
        return await self.page("agents", _with_labels, query)

    async def agent_versions(self, agent: str, query: PageQuery) -> Page[AgentVersion]:
        page = await self.page("agent_versions", _with_labels, query, agent=agent)
        if not page.data and not query.cursor:
            raise NotFound(f"there is no agent '{agent}'")
        return page

    async def agent_labels(self, agents: list[str]) -> dict[str, dict[str, int]]:
        """Give each agent's labels, with the version that each one names."""
        found: dict[str, dict[str, int]] = {agent: {} for agent in agents}
        for row in await self.rows("agent_labels", agents=agents):
            found[row["agent"]][row["label"]] = row["version"]
        return found

    async def experiments(self, query: PageQuery) -> Page[ExperimentSummary]:
        return await self.page("experiments", partial(document, ExperimentSummary), query)

    async def keys(self, query: PageQuery, limited_to: str | None) -> Page[Key]:
        return await self.page("keys", partial(document, Key), query, limited_to=limited_to)

    async def rejections(self, query: PageQuery) -> Page[Rejection]:
        return await self.page("rejections", _with_repeats, query)

    async def webhook(self, webhook: str) -> Webhook:
        return document(Webhook, await self.one(f"webhook '{webhook}'", "webhook", id=webhook))

    async def webhooks(self, query: PageQuery) -> Page[ShownWebhook]:
        return await self.page("webhooks", _with_last_delivery, query)

    async def deliveries(self, webhook: str, query: PageQuery) -> Page[ShownDelivery]:
        await self.webhook(webhook)
        return await self.page("deliveries", _delivery, query, webhook=webhook)

    async def schedules(self, query: PageQuery) -> Page[SavedSchedule]:
        return await self.page("schedules", partial(document, SavedSchedule), query)

    async def firings(self, schedule: str, query: PageQuery) -> Page[Firing]:
        return await self.page("firings", partial(document, Firing), query, schedule=schedule)

    async def rows(self, statement: str, /, **arguments: object) -> list[Record]:
        """Run a named SQL statement. If this release's tables are not built yet, use another release's."""
        select = partial(getattr(SQL, statement), project=self.project, **arguments)
        with suppress(TablesMissing):
            async with self.database.connection() as connection:
                return [row async for row in select(connection)]
        async with self.database.connection() as connection:
            schema = await fallback_schema(connection)
        async with self.database.connection(schema or SCHEMA) as connection:
            return [row async for row in select(connection)]

    async def one(self, what: str, statement: str, /, **arguments: object) -> Record:
        if rows := await self.rows(statement, **arguments):
            return rows[0]
        raise NotFound(f"there is no {what}")

    async def page(self, statement: str, read: Callable[[Record], M], query: PageQuery, /, **more: object) -> Page[M]:
        filters = {name: _in_utc(value) if isinstance(value, datetime) else value for name, value in query}
        rows = await self.rows(statement, **filters | more | {"position": query.position, "limit": query.limit + 1})
        cursor = str(rows[-2]["position"]) if len(rows) > query.limit else None
        return Page(data=[read(row) for row in rows[: query.limit]], next_cursor=cursor)


def _with_labels(row: Record) -> AgentVersion:
    return document(AgentVersion, row).model_copy(update={"labels": row["labels"]})


def _with_repeats(row: Record) -> Rejection:
    first = document(Rejection, row)
    return first.model_copy(update={"first_at": first.at, "at": row["last_at"], "count": row["count"]})


def _delivery(row: Record) -> ShownDelivery:
    return read_stored(ShownDelivery, row["delivery"]).model_copy(update={"waiting": row["waiting"]})


def _with_last_delivery(row: Record) -> ShownWebhook:
    last = _delivery(row) if row["delivery"] else None
    return document(ShownWebhook, row).model_copy(update={"last_delivery": last})


def _in_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or UTC)
