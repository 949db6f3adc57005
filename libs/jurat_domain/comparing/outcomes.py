"""An ended execution's outcomes, in a form that can be saved and compared without a server."""

from collections.abc import Sequence
from operator import not_
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from jurat_domain.base import Model
from jurat_domain.comparing.previous import is_mostly_unjudged
from jurat_domain.comparing.suspects import Share
from jurat_domain.execution import Execution, ExecutionStatus
from jurat_domain.plan import PinnedAgent, PinnedJudge
from jurat_domain.scoring import Reason, RunVerdict
from jurat_domain.stored import read_stored
from jurat_domain.usage import Usage


class RunOutcome(Model):
    verdict: RunVerdict
    reason: Reason | None = None
    failed: tuple[str, ...] = Field((), description="The ids of the evaluations that failed.")
    unjudged: tuple[str, ...] = Field((), exclude_if=not_, description="The ids of evaluations with an error.")
    seconds: float | None = None
    cost: float | None = Field(None, description="The agent's cost in US dollars.")
    judged_score: float | None = Field(
        None, exclude_if=lambda score: score is None, description="The mean judged score."
    )


class ScenarioOutcomes(Model):
    id: str
    digest: str
    tags: tuple[str, ...] = Field((), exclude_if=not_)
    runs: list[list[RunOutcome]] = Field(description="By agent, then by repetition.")


class ConfirmingRuns(Share):
    scenario: str
    agent: str = Field(description="As id@version.")
    failed_run: str | None = Field(None, description="A run that did not pass.")


class Confirmation(Model):
    """The re-runs that confirm an execution's suspects. The execution's own counts leave them out."""

    executions: list[str] = Field([], description="One for each round, in order.")
    status: ExecutionStatus | None = Field(None, description="The last round's status.")
    reason: str | None = Field(None, description="Why the last round was halted or cancelled.")
    usage: Usage = Field(default_factory=Usage, description="Agents, simulated users and judge together.")
    runs: list[ConfirmingRuns] = Field([], description="Unjudged runs are left out.")

    @classmethod
    def of(cls, rounds: Sequence[Execution], runs: list[ConfirmingRuns]) -> Self:
        if not rounds:
            return cls()
        usage = sum((each.usage for each in rounds), Usage())
        last = rounds[-1]
        return cls(
            executions=[each.id for each in rounds], status=last.status, reason=last.reason, usage=usage, runs=runs
        )

    @property
    def run_count(self) -> int:
        return sum(each.runs for each in self.runs)


def _as_stored(agent: object) -> object:
    return read_stored(PinnedAgent, agent) if isinstance(agent, dict) else agent


class Outcomes(Model):
    execution: Execution
    agents: list[Annotated[PinnedAgent, BeforeValidator(_as_stored)]] = Field(min_length=1)
    judge: PinnedJudge | None = None
    scenarios: list[ScenarioOutcomes]
    confirming: Confirmation = Field(default_factory=Confirmation)

    @model_validator(mode="after")
    def _has_every_slot(self) -> Self:
        shape = [self.execution.repetitions] * len(self.agents)
        if any([len(runs) for runs in scenario.runs] != shape for scenario in self.scenarios):
            raise ValueError("each scenario must have a run for each agent and repetition")
        return self

    @property
    def unfit_as_baseline(self) -> str | None:
        execution = self.execution
        if execution.status != "finished":
            return f"was {execution.status}"
        if any(map(is_mostly_unjudged, execution.agents)):
            return f"has {execution.counts.unjudged:,} of {execution.counts.total:,} runs unjudged"
        return None
