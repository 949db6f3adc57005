"""Compares an ended execution with the previous one, if its launch asks for that."""

import asyncio

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import confirmations
from jurat_commands.plans import plan_of
from jurat_domain.comparing.answer import Answer
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.events import ExecutionCompared, ExecutionLaunched
from jurat_domain.keys import Key
from jurat_domain.plan import Previous
from jurat_domain.refusals import Conflict
from jurat_domain.standing import full_selector
from jurat_scheduler.outcomes import read_outcomes, with_confirming

MAX_LISTED = 100


async def compare_with_previous(log: Log, launch: ExecutionLaunched, previous: Previous) -> None:
    """Compare one agent's runs, re-run any suspected regressions, and record the result. Safe to repeat."""
    if await log.has(subjects.execution(launch.execution, f"compared.{previous.agent}")):
        return
    position = previous.agent
    previous = await _last_conclusive(log, previous)
    base = await with_confirming(log, await read_outcomes(log, previous.execution))
    new = await read_outcomes(log, launch.execution)
    if await log.is_deleted(previous.execution) or await log.is_deleted(launch.execution):
        return
    agent = new.agents[position]
    base_agent = next(each for each in base.agents if full_selector(each.selector) == previous.selector)

    async def once_confirmed() -> Comparison:
        while await confirmations.running_round(log, launch.execution):
            await asyncio.sleep(0.2)
        confirmed = await with_confirming(log, new)
        return await asyncio.to_thread(compare, base, confirmed, base_agent.selector, agent.selector)

    comparison = await once_confirmed()
    obstacle = None
    if comparison.to_confirm and new.execution.status == "finished":
        try:
            launcher = Key(id="scheduler", name=launch.launched_by, role="editor")
            await confirmations.confirm(log, launcher, new.execution, comparison, None)
            comparison = await once_confirmed()
            obstacle = comparison.confirming.reason
        except Conflict as refusal:
            obstacle = str(refusal)
    answer = {field: getattr(comparison, field) for field in Answer.model_fields}
    await log.append(
        ExecutionCompared(
            **{field: value[:MAX_LISTED] if isinstance(value, list) else value for field, value in answer.items()},
            at=now(),
            execution=launch.execution,
            position=position,
            experiment=comparison.experiment,
            agent=agent.id,
            agent_version=agent.version,
            base=previous.execution,
            summary=f"{comparison.summary} Confirming stopped: {obstacle}." if obstacle else comparison.summary,
            suspects=comparison.suspects[:MAX_LISTED],
        )
    )


async def _last_conclusive(log: Log, previous: Previous) -> Previous:
    """Skip back past executions with an inconclusive comparison, whose regressions would look like old failures."""
    while True:
        plan = await plan_of(log, previous.execution)
        own = (each for each in plan.previous if full_selector(plan.agents[each.agent].selector) == previous.selector)
        if (earlier := next(own, None)) is None or await log.is_deleted(earlier.execution):
            return previous
        subject = subjects.execution(previous.execution, f"compared.{earlier.agent}")
        compared = await log.last(subject, ExecutionCompared)
        if compared and not compared.cannot_tell:
            return previous
        previous = earlier
