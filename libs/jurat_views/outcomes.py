"""Stores and reads each run's outcome. Keep the rows small, since a comparison reads all of an execution's."""

from collections.abc import Iterable
from functools import cache, partial

from pydantic_core import to_json

from jurat_domain.comparing.outcomes import Confirmation, ConfirmingRuns
from jurat_domain.comparing.table import OutcomeKey, OutcomeTable
from jurat_domain.events import RunEvent, VerdictComputed
from jurat_domain.execution import Execution
from jurat_domain.plan import PinnedAgent
from jurat_domain.run import Run
from jurat_domain.scoring import AGENT_FAULTS
from jurat_domain.stored import read_stored
from jurat_views.database import Connection
from jurat_views.queries import Queries
from jurat_views.rows import columns_of, document, tags_of
from jurat_views.statements import SQL

_NEVER_RAN = ('["none","cancelled",[]]', None, None, None)


async def project_outcomes(connection: Connection, applied: Iterable[tuple[int, Run, RunEvent]]) -> None:
    rows = [
        (position, to_json(OutcomeKey.of(run)).decode(), run.seconds, run.agent_usage.cost, run.judged_score)
        for position, run, event in applied
        if isinstance(event, VerdictComputed)
    ]
    if rows:
        await SQL.add_outcomes(connection, **columns_of(rows, "positions marks seconds costs scores"))


async def outcome_table(queries: Queries, execution: Execution, confirming: Confirmation) -> OutcomeTable:
    row = await queries.one(f"execution '{execution.id}'", "outcome_table", id=execution.id)
    columns = [row[name] or () for name in ("marks", "seconds", "costs", "scores")]
    if len(columns[0]) < execution.counts.total:
        decided = dict(zip(row["slots"] or (), zip(*columns, strict=True), strict=True))
        columns = list(zip(*(decided.get(n, _NEVER_RAN) for n in range(execution.counts.total)), strict=True))
    marks, seconds, costs, scores = columns
    return OutcomeTable(
        execution,
        read_stored(list[PinnedAgent], row["agents"]),
        execution.judge,
        row["scenarios"],
        row["digests"],
        tuple(map(cache(partial(read_stored, OutcomeKey)), marks)),
        seconds,
        costs,
        scores,
        confirming,
        tags_of(row),
    )


async def confirmation_of(queries: Queries, execution: str) -> Confirmation:
    rounds = [document(Execution, row) for row in await queries.rows("rounds", execution=execution)]
    rows = await queries.rows("confirming_runs", execution=execution, faults=AGENT_FAULTS) if rounds else []
    return Confirmation.of(rounds, [ConfirmingRuns(**row) for row in rows])
