"""Messages between the API and the importer while a model writes tests. They are never stored."""

from typing import Literal

from pydantic import BaseModel, Field

from jurat_domain.base import Model
from jurat_domain.refusals import Problem
from jurat_domain.usage import Usage


class GenerationRequest(Model):
    task: Literal["scenarios", "evaluations", "cases"]
    model: str
    material: str = Field(repr=False, description="The document, or what is known of the agent.")
    existing: str = Field("", description="The tests that the model must not repeat.")
    count: int = 0


class WrittenEvaluation(BaseModel):
    name: str | None = None
    judging_instructions: str
    weight_quote: str | None = None
    weight: float | None = None


class WrittenScenario(BaseModel):
    name: str | None = None
    prompt: str
    evaluations: list[WrittenEvaluation]


class WrittenCase(BaseModel):
    kind: Literal["ordinary", "edge", "out-of-scope"]
    name: str | None = None
    prompt: str
    expectation: str


class Written(Model):
    scenarios: list[WrittenScenario] = []
    evaluations: list[WrittenEvaluation] = []
    cases: list[WrittenCase] = []
    usage: Usage = Field(default_factory=Usage)
    problem: Problem | None = None
