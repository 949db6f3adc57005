"""An execution as the API shows it, built from its events."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from jurat_domain.base import DEFAULT_PROJECT, Model
from jurat_domain.comparing.answer import Outcome
from jurat_domain.events import (
    EvaluationJudged,
    EvaluationLabelled,
    Event,
    ExecutionCompared,
    ExecutionFinished,
    ExecutionLaunched,
    ImagePinned,
    RunOutdated,
    RunSpent,
    VerdictComputed,
)
from jurat_domain.figures import AgentFigures, Reliability
from jurat_domain.plan import PinnedJudge, Published, RedoKind, agent_position
from jurat_domain.scoring import Counts, ExecutionVerdict, decide_execution
from jurat_domain.usage import Usage
from jurat_domain.waiting import Wait

ExecutionStatus = Literal["running", "finished", "halted", "cancelled"]


class AgainstPrevious(Model):
    base: str
    outcome: Outcome
    cannot_tell: bool
    summary: str


class ExecutionAgent(AgentFigures):
    digest: str
    mean_score: float | None = Field(None, description="Over the runs that have a score.")
    agent_usage: Usage = Field(default_factory=Usage)
    against_previous: AgainstPrevious | None = Field(None, description="Set after a launch with `confirm` is compared.")


class Execution(Reliability):
    id: str
    project: str = DEFAULT_PROJECT
    experiment: str
    experiment_revision: int
    status: ExecutionStatus = "running"
    reason: str | None = Field(None, description="Why it was halted or cancelled.")
    verdict: ExecutionVerdict | None = Field(None, description="Null while it runs.")
    pass_rate: float = 0
    passing_rate: float
    counts: Counts
    agents: list[ExecutionAgent]
    judge: PinnedJudge | None
    repetitions: int
    all_scenarios: bool
    bypasses_runner: bool = Field(
        False, description="Its runs were made elsewhere, though Jurat runs this agent. It gives no standing verdict."
    )
    published: Published | None = Field(
        None, description="Its runs came one at a time, as events or traces. They count in a window, not by execution."
    )
    outdated: int = Field(0, description="Passes that count as unjudged, since more of their traces came later.")
    launched_by: str
    launched_at: datetime
    ran_at: datetime = Field(description="When the agent ran: for a rejudge or a retry, in an earlier execution.")
    parent: str | None = Field(None, description="The execution that it rejudges or retries.")
    parent_kind: RedoKind | None = Field(None, description="Which of the two it does.")
    confirms: str | None = Field(None, description="The execution whose suspected regressions this one re-runs.")
    images: dict[str, str] = Field({}, description="The digest that each `workspace.image` is pinned to.")
    active_at: datetime = Field(description="The time of its latest activity.")
    waiting_for: Wait | None = Field(None, description="What it has waited for since `active_at`.")
    finished_at: datetime | None = None
    agent_usage: Usage = Field(default_factory=Usage)
    judge_usage: Usage = Field(default_factory=Usage)
    user_usage: Usage = Field(default_factory=Usage, description="The simulated users' usage.")

    @classmethod
    def of(cls, launch: ExecutionLaunched, project: str = DEFAULT_PROJECT) -> Self:
        plan = launch.plan
        return cls(
            id=launch.execution,
            project=project,
            experiment=plan.experiment.id,
            experiment_revision=plan.experiment.revision,
            passing_rate=plan.experiment.passing_rate,
            counts=Counts(total=plan.total),
            agents=[
                ExecutionAgent(
                    id=agent.id,
                    version=agent.version,
                    selector=agent.selector,
                    digest=agent.digest,
                    counts=Counts(total=plan.slots_per_agent),
                )
                for agent in plan.agents
            ],
            judge=plan.judge,
            repetitions=plan.repetitions,
            all_scenarios=plan.all_scenarios,
            bypasses_runner=plan.bypasses_runner,
            published=plan.published,
            launched_by=launch.launched_by,
            launched_at=launch.at,
            ran_at=plan.ran_at(launch.at),
            parent=plan.parent.execution if plan.parent else None,
            parent_kind=plan.parent.kind if plan.parent else None,
            confirms=plan.confirms,
            active_at=launch.at,
        )

    @property
    def is_pooled(self) -> bool:
        return self.published is not None and not self.bypasses_runner

    @property
    def usage(self) -> Usage:
        return self.agent_usage + self.judge_usage + self.user_usage

    def apply(self, event: Event) -> None:
        if isinstance(event, EvaluationLabelled | RunOutdated):
            return
        self.active_at = event.at
        match event:
            case RunSpent(copied_from=None):
                if event.user_usage:
                    self.user_usage += event.user_usage
                self.agent_usage += event.usage
                self._agent(event.slot).agent_usage += event.usage
            case EvaluationJudged():
                self.judge_usage += event.result.usage
            case VerdictComputed() if self.status == "running":
                self._count(event)
            case ImagePinned():
                self.images[event.image] = event.pinned
            case ExecutionCompared():
                compared = AgainstPrevious.model_validate(vars(event), extra="ignore")
                self.agents[event.position].against_previous = compared
            case ExecutionFinished():
                self.status, self.reason, self.finished_at = event.status, event.reason, event.at
                self.verdict, self.pass_rate, self.counts = event.verdict, event.pass_rate, event.counts
                for agent, final in zip(self.agents, event.agents, strict=True):
                    agent.verdict, agent.pass_rate, agent.counts = final.verdict, final.pass_rate, final.counts
                    agent.combine_reliability([final])
                self.combine_reliability(event.agents)
                self._recount(self.outdated)

    def withdraw_pass(self) -> None:
        """Count one pass as unjudged. While the execution runs, the pass itself may be counted just afterwards."""
        self.outdated += 1
        self._recount(1)

    def _recount(self, withdrawn: int) -> None:
        if not withdrawn:
            return
        for figures in (self, self.agents[0]):  # An execution of traces has one agent.
            counts = figures.counts
            moved = {"passed": counts.passed - withdrawn, "unjudged": counts.unjudged + withdrawn}
            figures.counts = counts.model_copy(update=moved)
            figures.pass_rate, figures.interval = figures.counts.pass_rate, None
            if figures.verdict:
                figures.verdict = decide_execution([figures.counts], self.passing_rate, self.status != "finished")

    def _agent(self, slot: int) -> ExecutionAgent:
        return self.agents[agent_position(slot, self.repetitions, len(self.agents))]

    def _count(self, event: VerdictComputed) -> None:
        agent = self._agent(event.slot)
        for figures in (self, agent):
            figures.counts.count(event.verdict, event.reason)
            figures.pass_rate = figures.counts.pass_rate
        if event.score is not None:
            mean = agent.mean_score or 0
            agent.mean_score = mean + (event.score - mean) / (agent.counts.passed + agent.counts.failed)


class Score(Reliability):
    """One agent's figures in one ended execution: a point on a dashboard."""

    execution: str
    experiment: str
    launched_at: datetime
    ran_at: datetime | None = Field(
        None, description="When the agent ran: for a rejudge or a retry, before its launch."
    )
    status: ExecutionStatus
    all_scenarios: bool
    agent: str
    agent_version: int
    verdict: ExecutionVerdict | None
    pass_rate: float
    mean_score: float | None
    counts: Counts

    @classmethod
    def of(cls, execution: Execution, agent: ExecutionAgent) -> Self:
        """Copy the fields by name. Where both have one, such as `pass_rate`, take the agent's."""
        ids = {"execution": execution.id, "agent": agent.id, "agent_version": agent.version}
        return cls.model_validate(vars(execution) | vars(agent) | ids, extra="ignore")
