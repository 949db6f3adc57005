"""Defines the plan that a launch pins, and its slots."""

from datetime import datetime
from typing import Literal, NamedTuple

from jurat_domain.base import Model
from jurat_domain.comparing.rounds import Confirming
from jurat_domain.experiment import ExperimentRevision, Judge
from jurat_domain.scenario import Scenario
from jurat_domain.versions import AgentVersion

PROMPT_VERSION = 3
"""Of the judge's prompt. Raise it with any change of wording or layout."""

Origin = Literal["agent", "upload", "event"]
"""Where the records come from: the agent is run, or they were made elsewhere and uploaded or published."""


class PinnedAgent(AgentVersion):
    selector: str


class PinnedJudge(Judge):
    prompt_version: int


class Parent(Model):
    execution: str
    kind: Literal["rejudge", "retry"]
    ran_at: datetime
    scenarios: list[int] | None = None
    """The position that each scenario has in the parent, if not the same."""


class Previous(Model):
    """What an agent is compared with when its execution ends."""

    agent: int
    """Its position in the plan."""
    execution: str
    selector: str
    """Of the agent in that execution, written out."""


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
    """Give a slot's agent. Slots count through repetitions, then agents, then scenarios."""
    return slot // repetitions % agents


class Plan(Model):
    """All that an execution depends on. No later edit reaches it."""

    experiment: ExperimentRevision
    """With only the scenarios that are run."""
    all_scenarios: bool
    agents: list[PinnedAgent]
    judge: PinnedJudge | None = None
    repetitions: int
    concurrency: int
    patience: float
    max_cost: float | None = None
    origin: Origin = "agent"
    parent: Parent | None = None
    commits: dict[str, str] = {}
    """Of the workspaces that are git repositories, by `Workspace.revision`."""
    previous: list[Previous] = []
    confirming: Confirming | None = None
    """Set if this is a round of confirming runs."""

    @property
    def confirms(self) -> str | None:
        return self.confirming.execution if self.confirming else None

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

    def slot(self, slot: int) -> Slot:
        return Slot(
            self.experiment.scenarios[slot // (self.repetitions * len(self.agents))],
            self.agents[agent_position(slot, self.repetitions, len(self.agents))],
            slot % self.repetitions + 1,
        )
