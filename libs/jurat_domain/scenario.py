"""A scenario: what the agent is asked, and how its run is judged."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from jurat_domain import limits
from jurat_domain.allowance import OneAllowance
from jurat_domain.base import ONE_LINE, Id, JsonObject, Model, Name, Seconds, Text, Threshold, digest, require_unique
from jurat_domain.checks.custom import CustomCheck
from jurat_domain.conversation import SimulatedUser
from jurat_domain.evaluation import Confidence, Evaluation
from jurat_domain.usage import Usage
from jurat_domain.workspace import Workspace, WorkspaceOrPath

EXPECTATION = "expectation"

_Evaluations = Annotated[list[Evaluation], Field(max_length=limits.MAX_EVALUATIONS), OneAllowance]

Tag = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.MAX_TAG_LENGTH, pattern=ONE_LINE)]
_Tags = Annotated[list[Tag], Field(max_length=limits.MAX_TAGS), AfterValidator(lambda tags: list(dict.fromkeys(tags)))]

_DIGEST_EXCLUDES: dict[str, Any] = {
    "name": True,
    "tags": True,
    "workspace": True,
    "template": True,
    "evaluations": {"__all__": {"name", "shared"}},
}

NO_USAGE = "the budget cannot be held: the agent reported no usage, or none for some of its replies"


class Budget(Model):
    """What the agent may use in one run. Judging does not count."""

    tokens: int | None = Field(None, gt=0)
    cost: float | None = Field(None, gt=0, description="In US dollars.")

    def breach(self, usage: Usage) -> tuple[Literal["budget_limit", "error"], str] | None:
        """Return (status, message) if the usage exceeds the budget, or has tokens but no cost to check."""
        if self.tokens and usage.tokens > self.tokens:
            return "budget_limit", f"used {usage.tokens} tokens of a budget of {self.tokens}"
        if self.cost and usage.cost and usage.cost > self.cost:
            return "budget_limit", f"spent ${usage.cost:g} of a budget of ${self.cost:g}"
        if self.cost and usage.unpriced:
            advice = "have it report a cost, or a model that LiteLLM's list or JURAT_PRICES has a price for"
            return "error", f"the cost budget cannot be held: the agent reported tokens but no cost; {advice}"
        return None

    def is_unconfirmed(self, usage: Usage) -> bool:
        """Whether a finished run lacks the usage figure that a limit needs. A cost of 0 means no model was called."""
        return usage.cost != 0 and bool((self.tokens and not usage.tokens) or (self.cost and usage.cost is None))


class Scenario(Model):
    id: Id
    name: Name | None = None
    tags: _Tags = Field(default_factory=list, description="For selecting and grouping. They change no digest.")
    prompt: Text | None = None
    turns: list[Text] = Field(default_factory=list, max_length=limits.MAX_TURNS, description="What the user says next.")
    user: SimulatedUser | None = None
    expectation: Text | None = Field(None, description="What a good answer does, in plain words.")
    floor: Threshold | None = Field(None, description="For the expectation.")
    min_confidence: Confidence | None = Field(None, description="For the expectation.")
    evaluations: _Evaluations = Field(default_factory=list)
    passing_score: Threshold | None = Field(None, description="By default, every evaluation must pass.")
    time_limit: Seconds = 600
    budget: Budget | None = None
    workspace: WorkspaceOrPath | None = Field(None, description="In place of the experiment's.")
    template: int | None = Field(
        None, ge=0, description="Its index in the experiment's `templates`. Jurat fills this in."
    )
    filled_with: JsonObject = Field(
        default_factory=dict,
        description="The variables that a custom check gets. Jurat fills this in.",
        exclude_if=lambda values: not values,
    )

    @model_validator(mode="after")
    def _has_something_to_judge(self) -> Self:
        if not self.expectation and not self.evaluations:
            raise ValueError("has nothing to judge: give it an expectation or evaluations")
        if not self.expectation and (self.floor, self.min_confidence) != (None, None):
            raise ValueError("floor and min_confidence stand beside an expectation, or in an evaluation")
        if self.evaluations:
            ids = [evaluation.id for evaluation in self.evaluations]
            require_unique("evaluations", [*ids, EXPECTATION] if self.expectation else ids)
        return self

    def all_evaluations(self) -> list[Evaluation]:
        """List the evaluations, with the expectation (if any) turned into the first."""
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
    def own_evaluations(self) -> list[Evaluation]:
        return [each for each in self.evaluations if not each.shared]

    def sharing(self, shared: list[Evaluation]) -> "Scenario":
        """Return a copy whose shared evaluations are these."""
        return Scenario.model_validate(vars(self) | {"evaluations": self.own_evaluations + shared})

    @property
    def needs_judge(self) -> bool:
        judge_plays_user = self.user is not None and self.user.model is None
        return judge_plays_user or bool(self.expectation) or any(e.check is None for e in self.evaluations)

    @property
    def is_plain(self) -> bool:
        return self.prompt is not None and not (self.turns or self.user or self.workspace)

    @property
    def custom_checks(self) -> list[CustomCheck]:
        return [each.check for each in self.evaluations if isinstance(each.check, CustomCheck)]

    def digest(self, context: str | None, shared_workspace: Workspace | None, check_code: Mapping[str, str]) -> str:
        """Hash the scenario with its context, workspace and checks' code, without names, tags and locations."""
        content = self.model_dump(mode="json", exclude_defaults=True, exclude=_DIGEST_EXCLUDES)
        workspace = self.workspace or shared_workspace
        code = [check_code.get(check.code_key) for check in self.custom_checks] if check_code else []
        return digest(content, context, workspace.content_digest() if workspace else None, *filter(None, code))
