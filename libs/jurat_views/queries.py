"""Reading the read models."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from asyncpg import Record

from jurat_domain.base import Model
from jurat_domain.exchange.inbox import Rejection
from jurat_domain.exchange.webhooks import Delivery, Webhook
from jurat_domain.execution import Execution, Score
from jurat_domain.keys import Key
from jurat_domain.pages import (
    ExecutionQuery,
    ExperimentSummary,
    HistoryQuery,
    Page,
    PageQuery,
    RunQuery,
    ScoreQuery,
)
from jurat_domain.plan import split_run_id
from jurat_domain.refusals import NotFound, Unavailable
from jurat_domain.run import Run
from jurat_domain.schedules import Firing, SavedSchedule
from jurat_domain.versions import AgentVersion
from jurat_views.database import Database
from jurat_views.position import Position, read_position
from jurat_views.rows import run_of
from jurat_views.statements import SQL

M = TypeVar("M", bound=Model)


class Queries:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def position(self) -> Position:
        async with self.database.connection() as connection:
            return await read_position(connection)

    async def execution(self, execution: str) -> Execution:
        row = await self.one(f"execution '{execution}'", "execution", execution)
        return Execution.model_validate_json(row["document"])

    async def executions(self, query: ExecutionQuery) -> Page[Execution]:
        agent = f"{query.agent or ''}@{query.version}" if query.version else query.agent
        filters = (query.experiment, agent, _utc(query.since), _utc(query.until), query.verdict, query.status)
        return await self.page("executions", _document(Execution), query, *filters, query.confirms)

    async def slots(self, execution: str, query: RunQuery) -> Page[Run]:
        row = await self.one(f"execution '{execution}'", "execution_sequence", execution)
        return await self.runs(query, row["sequence"])

    async def run(self, run: str) -> Run:
        return run_of(await self.one(f"run '{run}'", "run", *split_run_id(run)))

    async def runs(self, query: RunQuery, execution_sequence: int | None = None) -> Page[Run]:
        filters = (*_history(query), query.verdict, query.status, query.scenario, execution_sequence)
        return await self.page("runs", run_of, query, *filters)

    async def scores(self, query: ScoreQuery) -> Page[Score]:
        return await self.page("scores", _document(Score), query, *_history(query), query.verdict)

    async def agents(self, query: PageQuery) -> Page[AgentVersion]:
        return await self.page("agents", _labelled, query)

    async def agent_versions(self, agent: str, query: PageQuery) -> Page[AgentVersion]:
        page = await self.page("agent_versions", _labelled, query, agent)
        if not page.data and not query.cursor:
            raise NotFound(f"there is no agent '{agent}'")
        return page

    async def experiments(self, query: PageQuery) -> Page[ExperimentSummary]:
        return await self.page("experiments", _document(ExperimentSummary), query)

    async def keys(self, query: PageQuery) -> Page[Key]:
        return await self.page("keys", _document(Key), query)

    async def rejections(self, query: PageQuery) -> Page[Rejection]:
        return await self.page("rejections", _document(Rejection), query)

    async def webhooks(self, query: PageQuery) -> Page[Webhook]:
        return await self.page("webhooks", _document(Webhook), query)

    async def deliveries(self, webhook: str, query: PageQuery) -> Page[Delivery]:
        await self.one(f"webhook '{webhook}'", "webhook", webhook)
        return await self.page("deliveries", _document(Delivery), query, webhook)

    async def schedules(self, query: PageQuery) -> Page[SavedSchedule]:
        return await self.page("schedules", _document(SavedSchedule), query)

    async def firings(self, schedule: str, query: PageQuery) -> Page[Firing]:
        return await self.page("firings", _document(Firing), query, schedule)

    async def rows(self, statement: str, *arguments: object) -> list[Record]:
        async with self.database.connection() as connection:
            before = await read_position(connection)
            rows = await connection.fetch(SQL[statement], *arguments)
            # A rebuild may have begun between the two.
            if not before.whole or not (await read_position(connection)).whole:
                raise Unavailable("the read models are being built")
            return rows

    async def one(self, what: str, statement: str, *arguments: object) -> Record:
        if rows := await self.rows(statement, *arguments):
            return rows[0]
        raise NotFound(f"there is no {what}")

    async def page(self, statement: str, read: Callable[[Record], M], query: PageQuery, *filters: object) -> Page[M]:
        rows = await self.rows(statement, query.position, query.limit + 1, *filters)
        cursor = str(rows[-2]["position"]) if len(rows) > query.limit else None
        return Page(data=[read(row) for row in rows[: query.limit]], next_cursor=cursor)


def _document(kind: type[M]) -> Callable[[Record], M]:
    return lambda row: kind.model_validate_json(row["document"])


def _labelled(row: Record) -> AgentVersion:
    return AgentVersion.model_validate_json(row["document"]).model_copy(update={"labels": row["labels"]})


def _history(query: HistoryQuery) -> tuple[object, ...]:
    return query.experiment, query.agent, query.version, _utc(query.since), _utc(query.until)


def _utc(moment: datetime | None) -> datetime | None:
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)
