"""Launches the next round of re-runs that confirm suspected regressions."""

from functools import partial

from jurat_bus.log import Log, now
from jurat_commands.confirmations import round_id
from jurat_commands.plans import plan_of
from jurat_domain.comparing.rounds import Confirming
from jurat_domain.confirming import OUT_OF_MONEY, plan_round
from jurat_domain.events import ExecutionLaunched, ExecutionStopped
from jurat_domain.refusals import NotFound
from jurat_scheduler.outcomes import read_outcomes, sole_agent_column


async def launch_next_round(log: Log, launch: ExecutionLaunched, confirming: Confirming) -> ExecutionStopped | None:
    """Launch another round if suspects remain. If that fails, return an event that halts the current round."""
    table = await read_outcomes(log, launch.execution)
    column = sole_agent_column(table)
    results = dict(zip(table.scenarios, column.tallies_with_confirming(), strict=True))
    left = confirming.after(column.label, results, table.execution.usage.cost or 0)
    if not left.suspects:
        return None
    halted = partial(ExecutionStopped, at=now(), execution=launch.execution, status="halted")
    try:
        plan = plan_round(await plan_of(log, left.execution), left)
    except NotFound:
        return halted(reason=f"the launch of execution '{left.execution}' cannot be read")
    if plan is None:
        return halted(reason=OUT_OF_MONEY)
    following = round_id(left.execution, left.number)
    await log.append(ExecutionLaunched(at=now(), execution=following, plan=plan, launched_by=launch.launched_by))
    return None
