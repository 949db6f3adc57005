"""Launches an experiment when a selector in its `triggers` moves to another version."""

import asyncio
from collections import defaultdict
from typing import NamedTuple

from pydantic import ValidationError

from jurat_bus import queues, subjects
from jurat_bus.log import Log, Stored, now
from jurat_bus.settings import LaunchSettings
from jurat_commands import agents, experiments, launches
from jurat_domain.base import digest
from jurat_domain.events import AgentLabelled, AgentSaved, Event, EventRejected, ExecutionLaunched, ExperimentSaved
from jurat_domain.keys import Key
from jurat_domain.launch import LaunchOptions
from jurat_domain.refusals import Refusal
from jurat_domain.standing import full_selector
from jurat_domain.text import shorten

SETTLE = 2.0
"""Seconds for whoever made a move to save the rest of their project, and perhaps to launch it themselves."""

_TRIGGER = Key(id="trigger", name="trigger", role="editor")


class _Target(NamedTuple):
    agent: str
    label: str
    version: int

    @property
    def selector(self) -> str:
        return f"{self.agent}@{self.label}"


def _target(event: Event) -> _Target | None:
    match event:
        case AgentSaved(agent=agent):
            return _Target(agent.id, "latest", agent.version)
        case AgentLabelled():
            return _Target(event.agent, event.label, event.version)
    return None


class _Watchers:
    """The triggers of every revision of every experiment. Only what is new since the last call is read."""

    def __init__(self, log: Log) -> None:
        self._log, self._read, self._turn = log, 0, asyncio.Lock()
        self._revisions: defaultdict[str, list[tuple[int, set[str]]]] = defaultdict(list)

    async def of(self, selector: str, sequence: int) -> list[str]:
        """The experiments that had this trigger at that point of the log."""
        async with self._turn:
            async for stored in self._log.read(subjects.experiment("*"), self._read):
                if isinstance(saved := stored.event, ExperimentSaved):
                    triggers = set(map(full_selector, saved.experiment.triggers))
                    self._revisions[saved.experiment.id].append((stored.sequence, triggers))
                self._read = stored.sequence
        return [
            experiment
            for experiment, revisions in self._revisions.items()
            if selector in next((triggers for saved_at, triggers in reversed(revisions) if saved_at < sequence), ())
        ]


async def pull_triggers(log: Log) -> None:
    watchers, judge = _Watchers(log), LaunchSettings().judge

    async def handle(stored: Stored, _again: bool) -> None:
        if (target := _target(stored.event)) is None:
            return
        watching = await watchers.of(target.selector, stored.sequence)
        if watching and await _moved(log, target, stored.sequence):
            await asyncio.sleep(min(SETTLE, SETTLE - (now() - stored.event.at).total_seconds()))
            for experiment in watching:
                await _fire(log, experiment, target, stored.sequence, judge)

    await queues.work(log, queues.TRIGGERS, handle, capacity=100)


async def _moved(log: Log, target: _Target, sequence: int) -> bool:
    """A rename saves the same version again, and a deployment may repeat a label."""
    earlier = [_target(s.event) async for s in log.read(subjects.agent(target.agent)) if s.sequence < sequence]
    return target != next((each for each in reversed(earlier) if each and each.label == target.label), None)


async def _launched_by_hand(log: Log, experiment: str, target: _Target, sequence: int) -> bool:
    """Only a launch that can give the selector its standing verdict counts."""
    found = False
    async for stored in log.read(subjects.execution("*", "launched"), sequence):
        if isinstance(launch := stored.event, ExecutionLaunched) and launch.launched_by != _TRIGGER.name:
            plan = launch.plan
            if plan.experiment.id == experiment and plan.all_scenarios and plan.parent is None:
                found |= (target.selector, target.version) in {
                    (full_selector(a.selector), a.version) for a in plan.agents
                }
    return found


async def _fire(log: Log, experiment_id: str, target: _Target, sequence: int, judge: str | None) -> None:
    cause = ("trigger", experiment_id, str(sequence))
    execution, exact = launches.execution_id(*cause), f"{target.agent}@{target.version}"
    experiment = await experiments.current(log, experiment_id)
    if (
        target.selector not in map(full_selector, experiment.triggers)
        or await log.has(subjects.execution(execution, "launched"))
        or await log.has(subjects.receipt(digest(*cause), "rejected"))
        or await _launched_by_hand(log, experiment_id, target, sequence)
    ):
        return
    try:
        plan = await launches.prepare(log, experiment, LaunchOptions(agents=[exact], default_judge=judge), {})
    except (Refusal, ValidationError) as error:
        refusal = error if isinstance(error, Refusal) else Refusal.of(error.errors())
        why = shorten(f"not launched for {exact}: {'; '.join(map(str, refusal.faults))}")
        await log.append(
            EventRejected(
                at=now(),
                digest=digest(*cause),
                sender=_TRIGGER.name,
                source=experiment_id,
                id=target.selector,
                cause=why,
            )
        )
        return
    # If the selector has moved on, this execution must not displace the verdict of the version that it gives now.
    if (await agents.select(log, target.selector)).version == target.version:
        plan.agents[0].selector = target.selector
    await launches.start(log, _TRIGGER, plan, execution)
