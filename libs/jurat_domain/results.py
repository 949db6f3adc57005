"""The result of one evaluation of one run."""

from typing import Any, Literal

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.record import TextType
from jurat_domain.usage import Usage

About = Literal["actions", "message", "absence"]
ResultOutcome = Literal["passed", "failed", "error"]
FailureCause = Literal["answered_no", "unclear", "below_floor", "low_confidence", "no_evidence", "check", "empty_reply"]
ErrorCause = Literal["judge_error", "record_too_long", "cancelled"]


class Evidence(Model):
    """A quote that Jurat has verified to be in the record."""

    quote: str
    step: int = Field(description="Its step's position in the record, from 0.")
    type: Literal[TextType, "tool_call", "tool_result"]
    start: int
    end: int


class Opinion(Model):
    outcome: ResultOutcome
    cause: FailureCause | ErrorCause | None = None
    score: float | None = None
    confidence: float | None = None
    reasoning: str
    evidence: list[Evidence] = Field(default_factory=list)

    def opinion(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in Opinion.model_fields}


class Vote(Opinion):
    model: str


class EvaluationResult(Opinion):
    id: str
    about: About | None = None
    rejected_quotes: list[str] = Field(
        default_factory=list, description="The quotes of a yes that had no valid evidence."
    )
    votes: list[Vote] = Field(default_factory=list, description="Empty unless several models vote.")
    split: bool = Field(False, description="The votes differ, so a person should review the result.")
    parts: int = Field(1, description="How many parts the judge read. More than 1 if the steps exceed its window.")
    usage: Usage = Field(default_factory=Usage)
