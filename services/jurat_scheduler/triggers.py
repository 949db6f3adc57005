"""Launches an experiment when a selector in its `triggers` moves to another version."""

import asyncio
from contextlib import suppress

from jurat_bus import subjects
from jurat_bus.log import Log, Stored, now
from jurat_bus.settings import LaunchSettings
from jurat_commands import agents, experiments, launches
from jurat_domain.base import digest
from jurat_domain.events import EventRejected, ExecutionLaunched
from jurat_domain.keys import Key
from jurat_domain.launch import LaunchOptions
from jurat_domain.refusals import NotFound, Refusal, refusing_invalid
from jurat_domain.standing import full_selector
from jurat_domain.text import shorten
from jurat_scheduler.moves import Move, TriggerIndex, move_of

SETTLE = 2.0
"""Seconds to wait after a move, in case the user is still saving the project or launches it by hand."""

_TRIGGER = Key(id="trigger", name="trigger", role="editor")


class Triggers:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._index = TriggerIndex(log)
        self._judge = LaunchSettings().judge

    async def launch_for(self, stored: Stored) -> None:
        if (move := move_of(stored)) and (watching := await self._index.experiments_for(move)):
            await asyncio.sleep(min(SETTLE, SETTLE - (now() - stored.event.at).total_seconds()))
            for experiment in sorted(set(watching) - await _launched_by_hand(self._log, move)):
                await _fire(self._log, experiment, move, self._judge)


async def _launched_by_hand(log: Log, move: Move) -> set[str]:
    """List the experiments launched since the move with all their scenarios and the new agent version."""
    found = set()
    async for stored in log.read(subjects.execution("*", "launched"), move.sequence):
        if isinstance(launch := stored.event, ExecutionLaunched) and launch.launched_by != _TRIGGER.name:
            plan = launch.plan
            tested = {(full_selector(agent.selector), agent.version) for agent in plan.agents}
            if plan.all_scenarios and plan.parent is None and (move.selector, move.version) in tested:
                found.add(plan.experiment.id)
    return found


async def _fire(log: Log, experiment_id: str, move: Move, judge: str | None) -> None:
    cause = ("trigger", experiment_id, str(move.sequence))
    execution = launches.execution_id(*cause)
    exact = f"{move.agent}@{move.version}"
    if await log.was_launched(execution) or await log.has(subjects.receipt(digest(*cause), "rejected")):
        return
    try:
        experiment = await experiments.current(log, experiment_id)
        if move.selector not in map(full_selector, experiment.triggers):
            return
        with refusing_invalid():
            plan = await launches.prepare(log, experiment, LaunchOptions(agents=[exact], default_judge=judge), {})
    except Refusal as refusal:
        why = shorten(f"not launched for {exact}: {'; '.join(map(str, refusal.faults))}")
        await log.append(
            EventRejected(
                at=now(), digest=digest(*cause), sender=_TRIGGER.name, source=experiment_id, id=move.selector, cause=why
            )
        )
        return
    if experiment.confirm_triggers:
        plan.previous = await launches.previous_executions(log, experiment_id, [move.selector])
    # Count towards the selector's standing verdict only if the selector still points at this version.
    with suppress(NotFound):  # The label has been removed since.
        if (await agents.select(log, move.selector)).version == move.version:
            plan.agents[0].selector = move.selector
    await launches.start(log, _TRIGGER, plan, execution)
