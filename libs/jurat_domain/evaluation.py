"""One weighted question about a run."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from jurat_domain.base import Id, Model, Name, Text, Threshold
from jurat_domain.checks import Check
from jurat_domain.results import About

Confidence = Annotated[float, Field(ge=0, le=1)]


class Evaluation(Model):
    id: Id
    name: Name | None = None
    weight: float = Field(1, gt=0, le=1_000_000)
    judging_instructions: Text | None = Field(None, description="The question that the judge answers.")
    about: About | None = Field(None, description="The kind of evidence a yes needs. By default the judge decides.")
    floor: Threshold | None = Field(None, description="Ask for a score from 0 to 100. This is the lowest that passes.")
    min_confidence: Confidence | None = Field(None, description="A yes with less confidence fails.")
    check: Check | None = Field(None, description="An exact check, in place of a question.")
    shared: bool = Field(
        False, description="It is one of the experiment's. Jurat fills this in.", exclude_if=lambda shared: not shared
    )

    @model_validator(mode="after")
    def _question_or_check(self) -> Self:
        if (self.check is None) == (self.judging_instructions is None):
            raise ValueError("needs either judging_instructions or a check")
        if self.check and (self.about, self.floor, self.min_confidence) != (None, None, None):
            raise ValueError("about, floor and min_confidence are for the judge, and a check has none")
        return self
