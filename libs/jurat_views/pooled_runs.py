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
    by_execution: dict[str, dict[int, Run]] = {id: {} for id in judges}
    for position, run, event in applied if judges else ():
        if run.execution not in judges or not isinstance(event, RunEnded | VerdictComputed | RunOutdated):
            continue
        # A copy takes the place of its original only once it has been judged.
        if executions[run.execution].parent is None or (run.verdict and run.reason != "cancelled"):
            by_execution[run.execution][position] = run
    originals = [item for id, runs in by_execution.items() if not executions[id].parent for item in runs.items()]
    copies = [list(runs.items()) for id, runs in by_execution.items() if executions[id].parent]
    # One statement cannot change a row twice, as it would for a run and its copy.
    for group in filter(None, [originals, *copies]):
        rows = [
            (position, run.scenario, run.repetition, _outcome(run), run.outdated, _cause(run), judges[run.execution])
            for position, run in group
        ]
        await SQL.pool_runs(
            connection, **columns_of(rows, "positions scenarios repetitions outcomes outdated causes judges")
        )


def _outcome(run: Run) -> str:
    if run.verdict == "none":
        return "agent_faults" if run.reason in AGENT_FAULTS else "unjudged"
    return {"pass": "passed", "fail": "failed", None: "waiting"}[run.verdict]


def _cause(run: Run) -> str | None:
    if _outcome(run) != "unjudged":
        return None
    errors = (result.reasoning for result in run.evaluation_results if result.outcome == "error")
    return shorten(run.message or next(errors, str(run.reason)), 300).replace("\0", "")
