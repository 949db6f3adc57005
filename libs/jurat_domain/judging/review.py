"""The results that people review, and what their labels add up to."""

from typing import Literal

from pydantic import Field

from jurat_domain.base import Id, Model
from jurat_domain.judging.calibration import LabelledRun
from jurat_domain.pages import PageQuery
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.record import Record
from jurat_domain.run import PlacedResult


class LabelRequest(Model):
    right: bool = Field(description="Whether you agree with the outcome.")
    note: str | None = Field(None, max_length=2000)


class ResultQuery(PageQuery):
    only: Literal["failed", "split", "labelled"] | None = Field(None, description="By default, all three kinds.")
    scenario: Id | None = None
    evaluation: Id | None = None


class RunResult(Model):
    run_id: str
    scenario: str
    agent: str
    agent_version: int
    result: PlacedResult


class Agreement(Model):
    scenario: str
    evaluation: str
    right: int
    wrong: int
    false_passes: int
    false_fails: int


class FailingEvaluation(Model):
    scenario: str
    evaluation: str
    failures: int = Field(description="Counted over all stored executions.")
    latest_run: str = Field(description="The newest run in which it failed.")


def calibration_row(found: RunResult, plan: Plan, record: Record) -> LabelledRun | None:
    result = found.result
    evaluation = plan.slot(split_run_id(found.run_id)[1]).scenario.all_evaluations()[result.position]
    if not (result.label and evaluation.judging_instructions and any(step.type != "user" for step in record)):
        return None
    return LabelledRun(
        id=f"{found.run_id}/{result.id}",
        context=plan.experiment.context,
        messages={"record": [step.model_dump(mode="json") for step in record]},
        criterion=evaluation.judging_instructions,
        about=result.about or evaluation.about,
        floor=evaluation.floor,
        min_confidence=evaluation.min_confidence,
        label=result.label.right == (result.outcome == "passed"),
    )
