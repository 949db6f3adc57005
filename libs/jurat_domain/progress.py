"""Tracks an execution, and decides what to queue and how it finishes."""

from datetime import datetime, timedelta
from typing import Any

from jurat_domain.events import (
    Event,
    ExecutionFinished,
    ExecutionLaunched,
    ExecutionStopped,
    JudgeReady,
    RunQueued,
    VerdictComputed,
)
from jurat_domain.figures import AgentFigures, Reliability, reliability
from jurat_domain.plan import Plan, agent_position, run_id, split_run_id
from jurat_domain.scoring import AGENT_FAULTS, Counts, Decision, decide_execution

_PASSED, _FAILED, _UNJUDGED = 1, 2, 3


def slot_fields(plan: Plan, run: str) -> dict[str, Any]:
    scenario, agent, repetition = plan.slot(split_run_id(run)[1])
    return {
        "run_id": run,
        "experiment": plan.experiment.id,
        "scenario": scenario.id,
        "agent": agent.id,
        "agent_version": agent.version,
        "repetition": repetition,
    }


def verdict_computed(plan: Plan, run: str, decision: Decision, at: datetime) -> VerdictComputed:
    return VerdictComputed(at=at, **slot_fields(plan, run), **decision._asdict())


class Progress:
    """An execution's state, built from events that may repeat and come in any order."""

    def __init__(self, launch: ExecutionLaunched) -> None:
        self.execution, self._launched_at = launch.execution, launch.at
        self.plan = plan = launch.plan
        self.ready = plan.judge is None
        self.stop: ExecutionStopped | None = None
        self.finished = False
        self.under_way: set[int] = set()
        self._counts = [Counts(total=plan.slots_per_agent) for _ in plan.agents]
        self._decided = bytearray(plan.total)
        self._verdict_count = 0
        self._next_slot = 0

    def apply(self, event: Event) -> None:
        match event:
            case VerdictComputed(slot=slot) if not self._decided[slot]:
                if event.verdict == "pass":
                    self._decided[slot] = _PASSED
                else:
                    failed = event.verdict == "fail" or event.reason in AGENT_FAULTS
                    self._decided[slot] = _FAILED if failed else _UNJUDGED
                self._verdict_count += 1
                self.under_way.discard(slot)
                agent = agent_position(slot, self.plan.repetitions, len(self.plan.agents))
                self._counts[agent].count(event.verdict, event.reason)
            case JudgeReady():
                self.ready = True
            case ExecutionStopped():
                self.stop = event
            case ExecutionFinished():
                self.finished = True

    def advance(self, at: datetime) -> list[RunQueued]:
        """Queue the next slots, so that up to `concurrency` runs are under way."""
        end = min(self.plan.total, self._verdict_count + self.plan.concurrency) if self.ready else 0
        slots = [slot for slot in range(self._next_slot, end) if not self._decided[slot]]
        self._next_slot = max(self._next_slot, end)
        self.under_way.update(slots)
        return [self._queued(slot, at) for slot in slots]

    def _queued(self, slot: int, at: datetime) -> RunQueued:
        queued = RunQueued(at=at, **slot_fields(self.plan, run_id(self.execution, slot)))
        scenario, agent, _ = self.plan.slot(slot)
        if agent.definition.kind == "external":
            queued.prompt, queued.context = scenario.prompt, self.plan.experiment.context
            queued.deadline = at + timedelta(seconds=scenario.time_limit)
        return queued

    @property
    def complete(self) -> bool:
        return self._verdict_count == self.plan.total

    def _reliability(self, agent: int, scenario_ids: list[str]) -> Reliability:
        plan, scenarios = self.plan, {}
        for position, scenario in enumerate(scenario_ids):
            first = (position * len(plan.agents) + agent) * plan.repetitions
            runs = self._decided[first : first + plan.repetitions]
            scenarios[scenario] = runs.count(_PASSED), runs.count(_FAILED)
        return reliability(scenarios, plan.repetitions, independent=plan.origin != "agent")

    def finish(self, at: datetime) -> ExecutionFinished:
        rate = self.plan.experiment.passing_rate
        cancelled = self.stop is not None and self.stop.status == "cancelled"
        closed = [counts.closed() for counts in self._counts]
        total = Counts.sum(closed)
        scenario_ids = self.plan.experiment.scenario_ids()
        return ExecutionFinished(
            at=at,
            execution=self.execution,
            experiment=self.plan.experiment.id,
            launched_at=self._launched_at,
            ran_at=self.plan.parent.ran_at if self.plan.parent else None,
            all_scenarios=self.plan.all_scenarios,
            bypasses_runner=self.plan.bypasses_runner,
            published=self.plan.published,
            confirms=self.plan.confirms,
            status=self.stop.status if self.stop else "finished",
            reason=self.stop.reason if self.stop else None,
            verdict=decide_execution(closed, rate, cancelled),
            pass_rate=total.pass_rate,
            counts=total,
            agents=[
                AgentFigures(
                    id=agent.id,
                    version=agent.version,
                    selector=agent.selector,
                    verdict=decide_execution([counts], rate, cancelled),
                    pass_rate=counts.pass_rate,
                    counts=counts,
                    **vars(self._reliability(position, scenario_ids)),
                )
                for position, (agent, counts) in enumerate(zip(self.plan.agents, closed, strict=True))
            ],
        )
