"""Projects why each run did not pass, and the names that a model gave to the judge's reasons."""

from collections.abc import Iterable, Mapping, Sequence

from jurat_domain.events import ExecutionLaunched, ReasonNamed, RunEvent
from jurat_domain.execution import Execution
from jurat_domain.failures.causes import cause_of
from jurat_domain.run import Run
from jurat_views.database import Connection
from jurat_views.entries import Entry
from jurat_views.rows import columns_of
from jurat_views.statements import SQL

_COLUMNS = (
    "positions projects experiments ran_at confirming scenarios agents versions repetitions tags "
    "outcomes keys evaluations"
)


async def project_causes(
    connection: Connection,
    batch: Sequence[Entry],
    applied: Iterable[tuple[int, Run, RunEvent]],
    executions: Mapping[str, Execution],
) -> None:
    sources, names = [], []
    for entry in batch:
        match entry.event:
            case ExecutionLaunched(plan=plan):
                source = {"published": plan.origin not in ("agent", "upload"), "redone": plan.parent is not None}
                if any(source.values()):
                    sources.append(entry.columns | source)
            case ReasonNamed(usage=usage) as named:
                names.append(vars(named) | {"sequence": entry.sequence, "usage": usage and usage.model_dump_json()})
    decided = {position: run for position, run, _ in applied if run.verdict}
    causes = [_row(position, run, executions[run.execution]) for position, run in decided.items()]
    if sources:
        await SQL.add_execution_sources(connection, sources)
    if causes:
        await SQL.add_run_causes(connection, **columns_of(causes, _COLUMNS))
    if names:
        await SQL.add_named_reasons(connection, names)


def _row(position: int, run: Run, execution: Execution) -> tuple[object, ...]:
    cause = cause_of(run)
    place = (position, execution.project, run.experiment, execution.ran_at, execution.confirms is not None)
    slot = (run.scenario, run.agent, run.agent_version, run.repetition, "\n".join(run.tags))
    return (*place, *slot, cause.outcome, cause.key, "\n".join(cause.evaluations))
