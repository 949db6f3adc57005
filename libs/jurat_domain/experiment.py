"""Experiments and their scenarios."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jurat_domain import limits
from jurat_domain.base import Id, Model, ModelName, Name, Percent, Seconds, Text, digest, require_unique
from jurat_domain.conversation import SimulatedUser
from jurat_domain.evaluation import Confidence, Evaluation
from jurat_domain.packed import Packed, packed_when_stored
from jurat_domain.usage import Usage
from jurat_domain.versions import Selector, split_selector
from jurat_domain.workspace import Workspace, WorkspaceOrPath

EXPECTATION = "expectation"
Repetitions = Annotated[int, Field(ge=1, le=limits.MAX_REPETITIONS)]
Concurrency = Annotated[int, Field(ge=1, le=limits.MAX_CONCURRENCY)]
Dollars = Annotated[float, Field(gt=0)]

_NO_PART_OF_DIGEST: dict[str, Any] = {"name": True, "workspace": True, "evaluations": {"__all__": {"name"}}}
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _in_seconds(age: object) -> object:
    if not isinstance(age, str | bool):
        return age
    if found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhdw]?)", str(age)):
        return float(found[1]) * _UNITS[found[2]]
    raise ValueError("should be seconds, or a number with s, m, h, d or w, such as 12h or 7d")


def _movable(selector: str) -> str:
    if split_selector(selector)[1].isdecimal():
        raise ValueError("names one version, which never moves: name the agent alone or with a label")
    return selector


Age = Annotated[float, Field(gt=0), BeforeValidator(_in_seconds, json_schema_input_type=float | str)]
Trigger = Annotated[Selector, AfterValidator(_movable)]


class Budget(Model):
    """What the agent may use in one run. Judging does not count."""

    tokens: int | None = Field(None, gt=0)
    cost: float | None = Field(None, gt=0, description="In US dollars.")

    def breach(self, usage: Usage) -> tuple[Literal["budget_limit", "error"], str] | None:
        if self.tokens and usage.tokens > self.tokens:
            return "budget_limit", f"used {usage.tokens} tokens of a budget of {self.tokens}"
        if self.cost and usage.cost and usage.cost > self.cost:
            return "budget_limit", f"spent ${usage.cost:g} of a budget of ${self.cost:g}"
        if self.cost and usage.unpriced:
            return "error", "the cost budget cannot be held: the agent reported tokens but no cost"
        return None


class Scenario(Model):
    id: Id
    name: Name | None = None
    prompt: Text | None = None
    turns: list[Text] = Field(default_factory=list, max_length=limits.MAX_TURNS, description="What the user says next.")
    user: SimulatedUser | None = None
    expectation: Text | None = Field(None, description="What a good answer does, in plain words.")
    floor: Percent | None = Field(None, description="For the expectation.")
    min_confidence: Confidence | None = Field(None, description="For the expectation.")
    evaluations: list[Evaluation] = Field(default_factory=list, max_length=limits.MAX_EVALUATIONS)
    passing_score: Percent | None = Field(None, description="By default, every evaluation must pass.")
    time_limit: Seconds = 600
    budget: Budget | None = None
    workspace: WorkspaceOrPath | None = Field(None, description="In place of the experiment's.")

    @model_validator(mode="after")
    def _has_something_to_judge(self) -> Self:
        if not self.expectation and not self.evaluations:
            raise ValueError("has nothing to judge: give it an expectation or evaluations")
        if not self.expectation and (self.floor, self.min_confidence) != (None, None):
            raise ValueError("floor and min_confidence stand beside an expectation, or in an evaluation")
        if self.evaluations:
            require_unique("evaluations", [e.id for e in self.evaluations] + [EXPECTATION] * bool(self.expectation))
        return self

    def all_evaluations(self) -> list[Evaluation]:
        """The expectation, as the evaluation that it stands for, then the others."""
        if not self.expectation:
            return self.evaluations
        expectation = Evaluation.model_construct(
            id=EXPECTATION,
            judging_instructions=f"Does the agent's answer meet this expectation?\n{self.expectation}",
            about="message",
            floor=self.floor,
            min_confidence=self.min_confidence,
        )
        return [expectation, *self.evaluations]

    @property
    def needs_judge(self) -> bool:
        playing = self.user is not None and self.user.model is None
        return playing or bool(self.expectation) or any(e.check is None for e in self.evaluations)


class Judge(Model):
    model: ModelName = Field(description="As LiteLLM names it: provider/model.")
    others: list[ModelName] = Field([], max_length=4, description="More models that vote on each question.")
    votes: int = Field(1, ge=1, le=5, description="How often each model is asked. More than half must pass.")

    @property
    def voters(self) -> list[str]:
        return [self.model, *self.others] * self.votes


class Experiment(Model):
    id: Id
    name: Name | None = None
    agents: list[Selector] = Field([], max_length=limits.MAX_AGENTS, description="bot, bot@3 or bot@prod.")
    context: Text | None = Field(None, description="The agent and the judge both get it.")
    workspace: WorkspaceOrPath | None = Field(None, description="For the scenarios that have none.")
    judge: Judge | None = None
    repetitions: Repetitions = 1
    concurrency: Concurrency = Field(8, description="How many slots may be under way at once.")
    max_cost: Dollars | None = Field(None, description="Halt an execution that has cost more, judging included.")
    passing_rate: float = Field(100, gt=0, le=100, description="The pass rate that each agent must reach.")
    max_age: Age | None = Field(None, description="Until a standing verdict expires: seconds, or such as 12h or 7d.")
    triggers: list[Trigger] = Field(
        [], max_length=limits.MAX_AGENTS, description="Launch when one of these selectors moves to another version."
    )
    confirm_triggers: bool = Field(False, description="Compare a triggered launch with the previous one, and confirm.")
    scenarios: Annotated[Sequence[Scenario], packed_when_stored(Scenario, 1, limits.MAX_SCENARIOS)]

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        if not isinstance(self.scenarios, Packed):
            require_unique("scenarios", (scenario.id for scenario in self.scenarios))
        require_unique("agents", self.agents)
        return self

    def scenario(self, scenario_id: str) -> Scenario | None:
        return next((scenario for scenario in self.scenarios if scenario.id == scenario_id), None)

    def workspace_of(self, scenario: Scenario) -> Workspace | None:
        return scenario.workspace or self.workspace

    def workspaces(self) -> list[tuple[list[str | int], Workspace]]:
        """Each one that is written, with the path of its field."""
        shared: list[tuple[list[str | int], Workspace]] = [(["workspace"], self.workspace)] if self.workspace else []
        return shared + [
            (["scenarios", i, "workspace"], s.workspace) for i, s in enumerate(self.scenarios) if s.workspace
        ]

    def scenario_digests(self) -> dict[str, str]:
        """By id, of all that a run is given and judged by. Names and the project's place are no part of that."""
        return {scenario.id: self._digest_of(scenario) for scenario in self.scenarios}

    def _digest_of(self, scenario: Scenario) -> str:
        bare = scenario.model_dump(mode="json", exclude_defaults=True, exclude=_NO_PART_OF_DIGEST)
        workspace = self.workspace_of(scenario)
        return digest(bare, self.context, workspace.content_digest() if workspace else None)

    def content_digest(self, scenario_digests: dict[str, str] | None = None) -> str:
        return digest(float(self.passing_rate), *sorted((scenario_digests or self.scenario_digests()).values()))


class ExperimentRevision(Experiment):
    revision: int
