"""The plan, frozen at launch, and its slots: one for each scenario, agent and repetition."""

from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field

from jurat_domain.base import Model, digest
from jurat_domain.checks.custom import CustomCheck
from jurat_domain.comparing.rounds import Confirming
from jurat_domain.experiment import ExperimentRevision, Judge
from jurat_domain.scenario import Scenario
from jurat_domain.versions import AgentVersion

PROMPT_VERSION = 4
"""Raise this with any change to the wording or layout of the judge's prompt."""

Published = Literal["event", "trace"]
Origin = Literal["agent", "upload", Published]
"""Where records come from: Jurat runs the agent, or receives them as an upload, a published event or a trace."""


class PinnedAgent(AgentVersion):
    selector: str


class PinnedJudge(Judge):
    prompt_version: int


RedoKind = Literal["rejudge", "retry"]


class Parent(Model):
    execution: str
    kind: RedoKind
    ran_at: datetime
    scenarios: list[int] | None = None
    """Each scenario's index in the parent's plan. None if unchanged."""


class Previous(Model):
    """The earlier execution to compare an agent with."""

    agent: int
    """Index into `Plan.agents`."""
    execution: str
    selector: str
    """The agent's full selector in the earlier execution, such as `bot@latest`."""


class Slot(NamedTuple):
    scenario: Scenario
    agent: PinnedAgent
    repetition: int


def run_id(execution: str, slot: int) -> str:
    return f"{execution}-{slot}"


def split_run_id(run: str) -> tuple[str, int]:
    execution, _, slot = run.rpartition("-")
    return execution, int(slot)


def agent_position(slot: int, repetitions: int, agents: int) -> int:
    """Return the index of a slot's agent. Slots are ordered by scenario, then agent, then repetition."""
    return slot // repetitions % agents


class Plan(Model):
    """A snapshot of an execution's inputs, unaffected by later edits."""

    experiment: ExperimentRevision
    """Holds only the scenarios to run."""
    all_scenarios: bool
    full_once_retried: bool = Field(False, exclude_if=lambda full: not full)
    """It rejudges a stopped execution of all scenarios. It lacks runs, so it must not stand, but its retry may."""
    agents: list[PinnedAgent]
    judge: PinnedJudge | None = None
    repetitions: int
    concurrency: int
    patience: float
    max_cost: float | None = None
    origin: Origin = "agent"
    parent: Parent | None = None
    commits: dict[str, str] = {}
    """The commit of each git workspace, keyed by `Workspace.revision`."""
    previous: list[Previous] = []
    confirming: Confirming | None = None
    """Set if this re-runs another execution's suspects."""

    @property
    def confirms(self) -> str | None:
        return self.confirming.execution if self.confirming else None

    @property
    def published(self) -> Published | None:
        return None if self.origin in ("agent", "upload") else self.origin

    @property
    def bypasses_runner(self) -> bool:
        """Whether it judges published or imported runs of an agent that Jurat runs itself."""
        return self.origin != "agent" and any(agent.definition.kind != "external" for agent in self.agents)

    @property
    def slots_per_agent(self) -> int:
        return len(self.experiment.scenarios) * self.repetitions

    @property
    def total(self) -> int:
        return self.slots_per_agent * len(self.agents)

    def ran_at(self, launched_at: datetime) -> datetime:
        return self.parent.ran_at if self.parent else launched_at

    def parent_run(self, slot: int) -> str | None:
        if self.parent is None:
            return None
        if self.parent.scenarios:
            width = self.repetitions * len(self.agents)
            slot = self.parent.scenarios[slot // width] * width + slot % width
        return run_id(self.parent.execution, slot)

    def has_workspace(self, slot: Slot) -> bool:
        """Whether the run has a folder of its own, or stands for one that had."""
        return slot.agent.definition.starts_programs or self.experiment.workspace_of(slot.scenario) is not None

    def check_key(self, scenario: Scenario, check: CustomCheck) -> str:
        """Hash all that a custom check's result depends on, apart from the run."""
        sources = self.experiment.check_sources.get(check.code_key)
        return digest(check, sources.files if sources else None, scenario.filled_with)

    def slot(self, slot: int) -> Slot:
        return Slot(
            self.experiment.scenarios[slot // (self.repetitions * len(self.agents))],
            self.agents[agent_position(slot, self.repetitions, len(self.agents))],
            slot % self.repetitions + 1,
        )
