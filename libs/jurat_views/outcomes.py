"""How each slot went, in narrow rows: a comparison reads all of an execution's."""

from collections.abc import Iterable
from functools import cache

from pydantic import TypeAdapter
from pydantic_core import to_json

from jurat_domain.comparing.sheet import Mark, Sheet
from jurat_domain.events import RunEvent, VerdictComputed
from jurat_domain.execution import Execution
from jurat_domain.plan import PinnedAgent
from jurat_domain.run import Run
from jurat_views.database import Connection
from jurat_views.queries import Queries
from jurat_views.statements import SQL

_LEFT_OVER = ('["none","cancelled",[]]', None, None)
_adapter = cache(TypeAdapter)


async def project_outcomes(connection: Connection, applied: Iterable[tuple[int, Run, RunEvent]]) -> None:
    rows = [
        (position, to_json(_mark(run, event)).decode(), run.seconds, run.agent_usage.cost)
        for position, run, event in applied
        if isinstance(event, VerdictComputed)
    ]
    if rows:
        await connection.execute(SQL["add_outcomes"], *zip(*rows, strict=True))


def _mark(run: Run, event: VerdictComputed) -> Mark:
    failed = tuple(result.id for result in run.evaluation_results if result.outcome == "failed")
    unjudged = tuple(result.id for result in run.evaluation_results if result.outcome == "error")
    return Mark(event.verdict, event.reason, failed, unjudged)


async def sheet_of(queries: Queries, execution: Execution) -> Sheet:
    row = await queries.one(f"execution '{execution.id}'", "sheet", execution.id)
    marks, seconds, costs = row["marks"] or (), row["seconds"], row["costs"]
    if len(marks) < execution.counts.total:
        decided = dict(zip(row["slots"] or (), zip(marks, seconds or (), costs or (), strict=True), strict=True))
        marks, seconds, costs = zip(*(decided.get(n, _LEFT_OVER) for n in range(execution.counts.total)), strict=True)
    return Sheet(
        execution,
        _adapter(list[PinnedAgent]).validate_json(row["agents"]),
        execution.judge,
        row["scenarios"],
        row["digests"],
        tuple(map(cache(_adapter(Mark).validate_json), marks)),
        seconds,
        costs,
    )
