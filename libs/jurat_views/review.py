"""Projects, lists and counts the evaluation results that failed, split the judge's votes or were labelled."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from asyncpg import Record

from jurat_domain.base import Model
from jurat_domain.events import EvaluationJudged, EvaluationLabelled, RunEvent
from jurat_domain.execution import Execution
from jurat_domain.judging.review import Agreement, FailingEvaluation, ResultQuery, RunResult
from jurat_domain.pages import Page, PageQuery
from jurat_domain.run import Run
from jurat_views.database import Connection
from jurat_views.queries import Queries
from jurat_views.rows import columns_of, document
from jurat_views.statements import SQL

M = TypeVar("M", bound=Model)

_COLUMNS = "positions experiments scenarios evaluations failed split agreed projects"
_PER_RUN = 1000
"""A result's position is its run's position times this, plus the evaluation's index."""


class ResultWithCursor(Model):
    result: RunResult
    cursor: str
    """The `next_cursor` to use if the caller ends the page after this result."""


async def project_results(
    connection: Connection, applied: Iterable[tuple[int, Run, RunEvent]], executions: Mapping[str, Execution]
) -> None:
    """Store the results worth reviewing. `applied` holds `(run's position, run after the whole batch, event)`."""
    kept, dropped = {}, []
    for run_position, run, event in applied:
        if isinstance(event, EvaluationJudged | EvaluationLabelled) and (result := run.result_at(event.position)):
            position, failed = run_position * _PER_RUN + event.position, result.outcome == "failed"
            if failed or result.split or result.label:
                agreed = result.label.right if result.label else None
                place = (position, run.experiment, run.scenario, result.id)
                kept[position] = (*place, failed, result.split, agreed, executions[run.execution].project)
            elif isinstance(event, EvaluationLabelled):
                dropped.append(position)
    if kept:
        await SQL.store_results(connection, **columns_of(kept.values(), _COLUMNS))
    if dropped:
        await SQL.drop_results(connection, positions=dropped)


async def results(queries: Queries, experiment: str, query: ResultQuery) -> Page[RunResult]:
    return await _page(queries, "results", _result, query, experiment)


async def labelled(queries: Queries, experiment: str, query: PageQuery) -> Page[ResultWithCursor]:
    only_labelled = ResultQuery(limit=query.limit, cursor=query.cursor, only="labelled")
    return await _page(queries, "results", _with_cursor, only_labelled, experiment)


async def agreement(queries: Queries, experiment: str, query: PageQuery) -> Page[Agreement]:
    return await _page(queries, "agreement", _columns(Agreement), query, experiment)


async def failing_evaluations(queries: Queries, experiment: str, query: PageQuery) -> Page[FailingEvaluation]:
    return await _page(queries, "failing_evaluations", _columns(FailingEvaluation), query, experiment)


async def _page(
    queries: Queries, statement: str, read: Callable[[Record], M], query: PageQuery, experiment: str
) -> Page[M]:
    page = await queries.page(statement, read, query, experiment=experiment)
    if not page.data:
        await queries.one(f"experiment '{experiment}'", "reviewed_experiment", id=experiment)
    return page


def _columns(kind: type[M]) -> Callable[[Record], M]:
    return lambda row: kind.model_validate(dict(row), extra="ignore")


def _with_cursor(row: Record) -> ResultWithCursor:
    return ResultWithCursor(result=_result(row), cursor=str(row["position"]))


def _result(row: Record) -> RunResult:
    run = document(Run, row)
    return RunResult.model_validate(vars(run) | {"result": run.result_at(row["position"] % _PER_RUN)}, extra="ignore")
