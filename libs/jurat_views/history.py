"""Projects executions, their runs and their scores: load what a batch touches, fold, and store it again."""

import asyncio
from collections.abc import Iterable, Sequence

from pydantic_core import to_json

from jurat_domain.events import (
    EvaluationJudged,
    Event,
    ExecutionCompared,
    ExecutionDeleted,
    ExecutionEvent,
    ExecutionFinished,
    ExecutionLaunched,
    RunEvent,
)
from jurat_domain.execution import Execution, Score
from jurat_domain.run import Run
from jurat_domain.standing import full_selector, may_stand
from jurat_views.database import Connection
from jurat_views.outcomes import project_outcomes
from jurat_views.review import project_results
from jurat_views.rows import position_of, run_of
from jurat_views.statements import SQL


async def project_history(connection: Connection, batch: Sequence[tuple[int, Event]]) -> None:
    await _add_launches(connection, [(n, event) for n, event in batch if isinstance(event, ExecutionLaunched)])
    events = [(event.execution, event) for _, event in batch if isinstance(event, RunEvent | ExecutionEvent)]

    executions, sequences = {}, {}
    for row in await connection.fetch(SQL["load_executions"], list({execution for execution, _ in events})):
        loaded = Execution.model_validate_json(row["document"])
        executions[loaded.id], sequences[loaded.id] = loaded, row["sequence"]
    touched = {position_of(sequences[x], e.slot) for x, e in events if isinstance(e, RunEvent) and x in sequences}
    rows = await connection.fetch(SQL["load_runs"], list(touched))
    runs = {run.run_id: run for run in map(run_of, rows)}

    finished, applied = [], []
    for execution_id, event in events:
        if isinstance(event, RunEvent) and event.run_id in runs:
            runs[event.run_id].apply(event)
            applied.append((position_of(sequences[execution_id], event.slot), runs[event.run_id], event))
            executions[execution_id].apply(event)
        elif isinstance(event, ExecutionFinished) and execution_id in executions:
            executions[execution_id].apply(event)
            finished.append((sequences[execution_id], executions[execution_id]))
        elif isinstance(event, ExecutionCompared) and execution_id in executions:
            executions[execution_id].apply(event)

    await _store(connection, "store_runs", [row["position"] for row in rows], runs.values())
    await _store(connection, "store_executions", list(executions), executions.values())
    # Confirming runs repeat one failure many times, which would put it at the top of the evaluations that fail.
    await project_results(connection, (each for each in applied if not _is_confirming_result(each[2], executions)))
    await project_outcomes(connection, applied)
    await _close(connection, finished)
    if deleted := [sequences[x] for x, event in events if isinstance(event, ExecutionDeleted) and x in sequences]:
        await connection.executemany(SQL["delete_execution"], [(sequence,) for sequence in deleted])


def _is_confirming_result(event: RunEvent, executions: dict[str, Execution]) -> bool:
    return isinstance(event, EvaluationJudged) and executions[event.execution].confirms is not None


async def _add_launches(connection: Connection, launches: list[tuple[int, ExecutionLaunched]]) -> None:
    executions, plans, slots = [], [], []
    for sequence, launch in launches:
        plan, document = launch.plan, Execution.of(launch).model_dump_json()
        names = [name for a in plan.agents for name in (a.id, f"{a.id}@{a.version}", f"@{a.version}")]
        digests = await asyncio.to_thread(plan.experiment.scenario_digests)
        content = plan.experiment.content_digest(digests) if plan.all_scenarios else None
        ran_at = plan.ran_at(launch.at)
        identity = (launch.execution, sequence, plan.experiment.id)
        executions.append((*identity, names, launch.at, document, content, ran_at, plan.confirms))
        plans.append((sequence, to_json(plan.agents).decode(), list(digests), list(digests.values())))
        agents = [agent.id for agent in plan.agents], [agent.version for agent in plan.agents]
        shape = ([*digests], *agents, plan.repetitions)
        slots.append((sequence, launch.execution, plan.experiment.id, *shape, launch.at, plan.confirms is not None))
    if launches:
        await connection.executemany(SQL["add_execution"], executions)
        await connection.executemany(SQL["add_plan"], plans)
        await connection.executemany(SQL["add_slots"], slots)


async def _store(
    connection: Connection, statement: str, keys: Sequence[object], views: Iterable[Run | Execution]
) -> None:
    if keys:
        columns = zip(*((view.status, view.verdict, view.model_dump_json()) for view in views), strict=True)
        await connection.execute(SQL[statement], keys, *columns)


async def _close(connection: Connection, finished: list[tuple[int, Execution]]) -> None:
    scores = []
    for sequence, execution in finished:
        if execution.status != "finished":
            await connection.execute(SQL["close_slots"], sequence)
        if execution.confirms:
            continue
        for place, agent in enumerate(execution.agents):
            identity = (
                position_of(sequence, place),
                execution.id,
                execution.experiment,
                agent.id,
                agent.version,
            )
            figures = (execution.launched_at, agent.verdict, agent.pass_rate, agent.mean_score)
            standing = (execution.ran_at, full_selector(agent.selector) if may_stand(execution) else None)
            scores.append((*identity, *figures, Score.of(execution, agent).model_dump_json(), *standing))
    if scores:
        await connection.executemany(SQL["add_score"], scores)
