"""Reads an execution's outcomes from the log, as the scheduler has no read models."""

import asyncio
from dataclasses import replace

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.confirmations import rounds_of
from jurat_domain.comparing.columns import Column
from jurat_domain.comparing.outcomes import Confirmation, ConfirmingRuns
from jurat_domain.comparing.table import OutcomeKey, OutcomeTable
from jurat_domain.events import ExecutionFinished, ExecutionLaunched, RunEvent, VerdictComputed
from jurat_domain.execution import Execution
from jurat_domain.progress import slot_fields
from jurat_domain.refusals import NotFound
from jurat_domain.run import Run

_NEVER_RAN = (OutcomeKey("none", "cancelled"), None, None, None)


async def read_outcomes(log: Log, execution_id: str) -> OutcomeTable:
    """Tabulate an execution's own runs, without its confirming re-runs. Undecided slots count as cancelled."""
    if (launch := await log.last(subjects.execution(execution_id, "launched"), ExecutionLaunched)) is None:
        raise NotFound(f"there is no execution '{execution_id}'")
    plan, execution = launch.plan, Execution.of(launch)
    under_way: dict[int, Run] = {}
    decided = {}
    async for stored in log.read(subjects.runs(execution_id, ">")):
        if isinstance(event := stored.event, RunEvent):
            execution.apply(event)
            if (run := under_way.get(event.slot)) is None:
                run = Run(execution=execution_id, status="pending", **slot_fields(plan, event.run_id))
                under_way[event.slot] = run
            run.apply(event)
            if isinstance(event, VerdictComputed):
                decided[event.slot] = (OutcomeKey.of(run), run.seconds, run.agent_usage.cost, run.judged_score)
                del under_way[event.slot]
    if finished := await log.last(subjects.execution(execution_id, "finished"), ExecutionFinished):
        execution.apply(finished)
    digests = await asyncio.to_thread(plan.experiment.scenario_digests)
    marks, seconds, costs, scores = zip(*(decided.get(slot, _NEVER_RAN) for slot in range(plan.total)), strict=True)
    return OutcomeTable(
        execution, plan.agents, plan.judge, plan.experiment.scenario_ids(), digests, marks, seconds, costs, scores
    )


async def with_confirming(log: Log, table: OutcomeTable) -> OutcomeTable:
    ids = await rounds_of(log, table.execution.id)
    rounds = [await read_outcomes(log, id) for id in ids if not await log.is_deleted(id)]
    sums: dict[tuple[str, str], ConfirmingRuns] = {}
    for column in map(sole_agent_column, rounds):
        for row, tally in enumerate(column.tallies_with_confirming()):
            blank = ConfirmingRuns(agent=column.label, scenario=column.scenario(row), passed=0, runs=0)
            known = sums.setdefault((blank.agent, blank.scenario), blank)
            known.passed, known.runs = known.tally.plus(tally)
            if tally.passed < tally.runs:
                known.failed_run = column.run(row, column.repetitions[row].worst)
    return replace(table, confirming=Confirmation.of([each.execution for each in rounds], [*sums.values()]))


def sole_agent_column(table: OutcomeTable) -> Column:
    return Column(table, 0, range(len(table.scenarios)))
