"""Keeps a small row for each published run, from which a window is counted."""

from collections.abc import Iterable, Mapping

from jurat_domain.base import digest
from jurat_domain.events import RunEnded, RunEvent, RunOutdated, VerdictComputed
from jurat_domain.execution import Execution
from jurat_domain.run import Run
from jurat_domain.scoring import AGENT_FAULTS
from jurat_domain.text import shorten
from jurat_views.database import Connection
from jurat_views.rows import columns_of
from jurat_views.statements import SQL


async def project_pools(
    connection: Connection, applied: Iterable[tuple[int, Run, RunEvent]], executions: Mapping[str, Execution]
) -> None:
    judges = {id: digest(each.judge)[:8] for id, each in executions.items() if each.is_pooled}
    runs: dict[int, Run] = {}
    may_have_copies = set()
    for position, run, event in applied if judges else ():
        if run.execution in judges and isinstance(event, RunEnded | VerdictComputed | RunOutdated):
            runs[position] = run
            if run.copied_from or run.outdated:
                may_have_copies.add(run.execution)
    if not runs:
        return
    rows = [
        (position, run.scenario, run.repetition, _outcome(run), run.outdated, _cause(run), judges[run.execution])
        for position, run in runs.items()
    ]
    await SQL.pool_runs(
        connection, **columns_of(rows, "positions scenarios repetitions outcomes outdated causes judges")
    )
    for id in may_have_copies:
        await _choose_among_copies(connection, executions[id])


async def unpool(connection: Connection, execution: Execution, sequence: int) -> None:
    if execution.is_pooled:
        await SQL.unpool(connection, sequence=sequence)
        await _choose_among_copies(connection, execution)


async def _choose_among_copies(connection: Connection, execution: Execution) -> None:
    place = {"project": execution.project, "experiment": execution.experiment, "agent": execution.agents[0].id}
    await SQL.choose_among_copies(connection, at=execution.ran_at, **place)


def _outcome(run: Run) -> str:
    if run.verdict == "none":
        return "agent_faults" if run.reason in AGENT_FAULTS else "unjudged"
    return {"pass": "passed", "fail": "failed", None: "waiting"}[run.verdict]


def _cause(run: Run) -> str | None:
    if _outcome(run) != "unjudged":
        return None
    errors = (result.reasoning for result in run.evaluation_results if result.outcome == "error")
    return shorten(run.message or next(errors, str(run.reason)), 300).replace("\0", "")
