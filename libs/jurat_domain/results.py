"""The result of one evaluation of one run."""

from typing import Literal

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.usage import Usage

About = Literal["actions", "message", "absence"]
FailureCause = Literal["answered_no", "unclear", "below_floor", "low_confidence", "no_evidence", "check"]
ErrorCause = Literal["judge_error", "record_too_long", "cancelled"]


class Evidence(Model):
    """A passage of the record, found there by code."""

    quote: str
    step: int = Field(description="Its step's position in the record, from 0.")
    type: Literal["user", "message", "reasoning", "tool_call", "tool_result"]
    start: int
    end: int


class EvaluationResult(Model):
    id: str
    outcome: Literal["passed", "failed", "error"]
    cause: FailureCause | ErrorCause | None = None
    score: float | None = None
    confidence: float | None = None
    about: About | None = None
    reasoning: str
    evidence: list[Evidence] = Field(default_factory=list)
    rejected_quotes: list[str] = Field(default_factory=list, description="What a yes without evidence offered.")
    usage: Usage = Field(default_factory=Usage)
