"""The question "what goes wrong most?", and its answer."""

from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

from jurat_domain.ages import Age
from jurat_domain.base import Model, ModelName
from jurat_domain.pages import AgentFilter, ExecutionId
from jurat_domain.scenario import Tag
from jurat_domain.scoring import Counts
from jurat_domain.usage import Usage

GroupedBy = Literal["fault", "check", "rule", "model", "evaluation", "rest"]

_LONGEST_AGE = 100 * 365 * 86_400


class FailureQuery(AgentFilter):
    since: Age | datetime | None = Field(
        None, union_mode="left_to_right", description="The window's start: an age such as 6h or 7d, or a time."
    )
    execution: ExecutionId | None = None
    tag: Tag | None = None
    limit: int = Field(10, ge=1, le=1000, description="The most kinds to list. Smaller ones are summed up as one more.")

    @field_validator("since", mode="wrap")
    @classmethod
    def _age_or_time(cls, since: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(since)
        except ValidationError:
            raise ValueError("should be an age such as 6h or 7d, or a time such as 2027-01-31T09:00Z") from None

    @model_validator(mode="after")
    def _window_or_execution(self) -> Self:
        if self.since and self.execution:
            raise ValueError("give either since or execution, not both")
        return self


def start_of_window(since: float | datetime, now: datetime) -> datetime:
    """Turn an age in seconds into a time. A time with no zone is UTC."""
    if isinstance(since, datetime):
        return since.replace(tzinfo=since.tzinfo or UTC)
    return now - timedelta(seconds=min(since, _LONGEST_AGE))


class NamingRequest(FailureQuery):
    judge: ModelName | None = Field(None, description="The model that names. By default, the experiment's judge.")
    default_judge: ModelName | None = None
    rename: bool = Field(False, description="Name the reasons that already have a kind, too.")


class Example(Model):
    run_id: str
    scenario: str
    reason: str


class Kind(Model):
    name: str
    grouped_by: GroupedBy
    count: int = Field(description="Runs. Each failed run is in exactly one kind.")
    versions: dict[str, int] = Field(description="Runs by agent version, such as `bot@3`.")
    evaluations: dict[str, int] = Field(description="Runs by failed evaluation. A run may have failed several.")
    examples: list[Example] = Field(description="The newest runs.")


class Naming(Model):
    """What one request to name failures did."""

    model: str | None
    runs: int = Field(0, description="How many runs' reasons the model sorted.")
    usage: Usage = Field(default_factory=Usage)
    problem: str | None = Field(None, description="Why it did not finish.")


class Failures(Model):
    experiment: str
    execution: str | None = Field(description="Null for a window, and if no execution has ended.")
    since: datetime | None = Field(description="The window's start.")
    counts: Counts
    failures: int = Field(description="Failed runs and agent faults. The counts of the kinds add up to this.")
    kinds: list[Kind] = Field(description="The largest first.")
    unjudged: dict[str, int] = Field(description="Runs with no verdict, by cause. They are in no kind.")
    waiting: int = Field(description="Runs that are still under way or being judged.")
    unnamed: int = Field(description="Failed runs whose reason no model has sorted. They are grouped by evaluation.")
    naming_usage: Usage = Field(description="What the experiment's remembered names have cost.")
    naming: Naming | None = Field(None, description="Set in the answer to a request to name failures.")
