"""All that a comparison needs of an ended execution, so that it can be saved and read without a server."""

from operator import not_
from typing import Self

from pydantic import Field, model_validator

from jurat_domain.base import Model
from jurat_domain.execution import Execution
from jurat_domain.plan import PinnedAgent, PinnedJudge
from jurat_domain.scoring import Reason, RunVerdict


class RunOutcome(Model):
    verdict: RunVerdict
    reason: Reason | None = None
    failed: tuple[str, ...] = Field((), description="The ids of the evaluations that failed.")
    unjudged: tuple[str, ...] = Field((), exclude_if=not_, description="The ids of those with an error, if any.")
    seconds: float | None = None
    cost: float | None = Field(None, description="The agent's, in US dollars.")


class ScenarioOutcomes(Model):
    id: str
    digest: str
    runs: list[list[RunOutcome]] = Field(description="By agent, then by repetition.")


class Outcomes(Model):
    execution: Execution
    agents: list[PinnedAgent] = Field(min_length=1)
    judge: PinnedJudge | None = None
    scenarios: list[ScenarioOutcomes]

    @model_validator(mode="after")
    def _has_every_slot(self) -> Self:
        shape = [self.execution.repetitions] * len(self.agents)
        if any([len(runs) for runs in scenario.runs] != shape for scenario in self.scenarios):
            raise ValueError("each scenario must have a run for each agent and repetition")
        return self
