"""Applies a batch of events to the executions, runs and scores tables."""

from collections.abc import Iterable, Sequence

from jurat_domain.comparing.previous import can_be_base
from jurat_domain.events import (
    EvaluationJudged,
    ExecutionDeleted,
    ExecutionEvent,
    ExecutionFinished,
    ExecutionLaunched,
    RunEvent,
)
from jurat_domain.execution import Execution, Score
from jurat_domain.run import Run
from jurat_domain.standing import full_selector, is_full_run
from jurat_views.database import Connection
from jurat_views.entries import Entry
from jurat_views.outcomes import project_outcomes
from jurat_views.pooled_runs import project_pools, unpool
from jurat_views.review import project_results
from jurat_views.rows import columns_of, document, position_of, run_of
from jurat_views.run_causes import project_causes
from jurat_views.statements import SQL

_SLOTS_PER_BLOCK = 500
"""Rows in `runs` are inserted this many slots at a time, when an event first refers to one of those slots."""


async def project_history(connection: Connection, batch: Sequence[Entry]) -> None:
    if launches := [entry.columns for entry in batch if isinstance(entry.event, ExecutionLaunched)]:
        await SQL.add_execution(connection, launches)
        await SQL.add_plan(connection, launches)
    events = [entry.event for entry in batch if isinstance(entry.event, RunEvent | ExecutionEvent)]
    executions: dict[str, Execution] = {}
    sequences: dict[str, int] = {}
    async for row in SQL.load_executions(connection, ids=list({event.execution for event in events})):
        execution = document(Execution, row)
        executions[execution.id], sequences[execution.id] = execution, row["sequence"]
    events = [event for event in events if event.execution in executions]
    runs = await _load_runs(connection, {(sequences[e.execution], e.slot) for e in events if isinstance(e, RunEvent)})

    applied, to_review = [], []
    for event in events:
        if isinstance(event, RunEvent):
            if (position := position_of(sequences[event.execution], event.slot)) not in runs:
                continue
            if runs[position].loses_pass_by(event):
                executions[event.execution].withdraw_pass()
            runs[position].apply(event)
            applied.append((position, runs[position], event))
            # Keep confirming re-runs out of the review, where they would count one failure many times.
            if not isinstance(event, EvaluationJudged) or executions[event.execution].confirms is None:
                to_review.append(applied[-1])
        executions[event.execution].apply(event)

    if runs:
        tags = ["\n".join(run.tags) for run in runs.values()]
        await SQL.store_runs(connection, keys=list(runs), tags=tags, **_columns(runs.values()))
    if executions:
        await SQL.store_executions(connection, keys=list(executions), **_columns(executions.values()))
    await project_results(connection, to_review, executions)
    await project_outcomes(connection, applied)
    await project_pools(connection, applied, executions)
    await project_causes(connection, batch, applied, executions)
    ended = [executions[event.execution] for event in events if isinstance(event, ExecutionFinished)]
    await _close_executions(connection, [(sequences[execution.id], execution) for execution in ended])
    for event in events:
        if isinstance(event, ExecutionDeleted):
            await unpool(connection, executions[event.execution], sequences[event.execution])
            await SQL.delete_execution(connection, sequence=sequences[event.execution])


async def _load_runs(connection: Connection, slots: set[tuple[int, int]]) -> dict[int, Run]:
    """Load runs for `(execution sequence, slot)` pairs, first inserting any rows that are missing."""
    positions = [position_of(*slot) for slot in slots]
    runs = {row["position"]: run_of(row) async for row in SQL.load_runs(connection, positions=positions)}
    if missing := sorted(slot for slot in slots if position_of(*slot) not in runs):
        last_slots = {sequence: (slot // _SLOTS_PER_BLOCK + 1) * _SLOTS_PER_BLOCK - 1 for sequence, slot in missing}
        await SQL.write_slots(connection, **columns_of(last_slots.items(), "sequences last_slots"))
        positions = [position_of(*slot) for slot in missing]
        runs |= {row["position"]: run_of(row) async for row in SQL.load_runs(connection, positions=positions)}
    return runs


def _columns(views: Iterable[Run | Execution]) -> dict[str, Sequence[object]]:
    rows = ((view.status, view.verdict, view.model_dump_json()) for view in views)
    return columns_of(rows, "statuses verdicts documents")


async def _close_executions(connection: Connection, ended: list[tuple[int, Execution]]) -> None:
    scores = []
    for sequence, execution in ended:
        if execution.status != "finished":
            await SQL.close_slots(connection, sequence=sequence)
        for place, agent in enumerate([] if execution.confirms else execution.agents):
            score = Score.of(execution, agent)
            columns = {
                "position": position_of(sequence, place),
                "document": score.model_dump_json(),
                "project": execution.project,
                "ran_at": execution.ran_at,
                "stands_for": full_selector(agent.selector) if is_full_run(execution) else None,
                "base_selector": agent.selector if can_be_base(execution, agent) else None,
                "revision": execution.experiment_revision,
            }
            scores.append(vars(score) | columns)
    if scores:
        await SQL.add_score(connection, scores)
