"""The outcome of a comparison."""

from typing import Literal

from pydantic import Field

from jurat_domain.base import Model

Outcome = Literal["regressed", "improved", "inconclusive"]


class Answer(Model):
    outcome: Outcome
    cannot_tell: bool = Field(description="No regression shows, but a suspect is unconfirmed or too much is unjudged.")
    broken: list[str] = Field(description="Confirmed breaks and, if regressed, suspects that failed every run.")
    fixed: list[str] = Field(description="Scenarios that failed every repetition and now pass every one.")
    flaky: list[str] = Field(description="Scenarios that both passed and failed with the new agent.")
    unconfirmed: list[str] = Field(description="Suspects that are neither broken nor flaky yet.")
    still_failing: list[str] = Field([], description="Scenarios that never passed and are not suspects.")
