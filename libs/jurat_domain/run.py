"""A run as the API shows it, built from its events."""

from datetime import datetime
from statistics import fmean
from typing import Literal, Self

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.events import (
    EvaluationJudged,
    EvaluationLabelled,
    RunEnded,
    RunEvent,
    RunFailed,
    RunInterrupted,
    RunOutdated,
    RunQueued,
    RunStarted,
    VerdictComputed,
)
from jurat_domain.results import EvaluationResult
from jurat_domain.scoring import AGENT_FAULTS, Failure, Reason, RunVerdict
from jurat_domain.usage import Usage

RunStatus = Literal["pending", "queued", "running", "completed", Failure]

LATE_SPANS = "more of the trace came after it was judged: raise the monitor's `settle`"


class Label(Model):
    right: bool = Field(description="Whether the person agrees with the outcome.")
    note: str | None = None
    labelled_by: str
    labelled_at: datetime

    @classmethod
    def of(cls, event: EvaluationLabelled) -> Self | None:
        if event.right is None:
            return None
        return cls(right=event.right, note=event.note, labelled_by=event.labelled_by, labelled_at=event.at)


class PlacedResult(EvaluationResult):
    position: int = Field(description="Its index in the scenario's evaluations.")
    label: Label | None = Field(None, description="A person's review. It changes no verdict.")


class Run(Model):
    run_id: str
    execution: str
    experiment: str
    scenario: str
    tags: list[str] = Field(default_factory=list, description="The scenario's tags at the launch.")
    agent: str
    agent_version: int
    repetition: int
    status: RunStatus
    message: str | None = Field(None, description="Why it did not complete.")
    verdict: RunVerdict | None = Field(None, description="Null until it is decided.")
    reason: Reason | None = None
    score: float | None = None
    evaluation_results: list[PlacedResult] = Field(default_factory=list)
    record_source: Literal["observed", "reported"] | None = Field(
        None, description="Whether Jurat saw the model's calls itself, or has the agent's word. Null until it ends."
    )
    imported_from: str | None = None
    copied_from: str | None = Field(None, description="The parent's run that the record and usage were copied from.")
    outdated: bool = Field(False, description="More of its trace came after its record was made, so it cannot pass.")
    attempts: int = 0
    started_at: datetime | None = None
    ended_at: datetime | None = None
    seconds: float | None = Field(None, description="The agent's own time, without waits for a provider.")
    agent_usage: Usage = Field(default_factory=Usage)
    judge_usage: Usage = Field(default_factory=Usage)

    @property
    def judged_score(self) -> float | None:
        scores = [result.score for result in self.evaluation_results if result.score is not None]
        return fmean(scores) if scores else None

    @property
    def is_agent_fault(self) -> bool:
        """Whether the agent crashed or reached a limit. The run has no verdict, but counts against the agent."""
        return self.reason in AGENT_FAULTS

    def result_at(self, position: int) -> PlacedResult | None:
        return next((result for result in self.evaluation_results if result.position == position), None)

    def loses_pass_by(self, event: RunEvent) -> bool:
        """Whether this event, once applied, leaves the run outdated though it was judged a pass."""
        if isinstance(event, VerdictComputed):
            return self.outdated and event.verdict == "pass"
        return isinstance(event, RunOutdated) and self.verdict == "pass"

    def apply(self, event: RunEvent) -> None:
        match event:
            case RunQueued() if self.status == "pending":
                self.status = "queued"
            case RunStarted() if self.status in ("queued", "running"):
                self.status, self.started_at, self.attempts = "running", event.at, event.attempt
            case RunInterrupted():
                self.agent_usage += event.usage
            case RunEnded():
                self.status, self.message = "completed", None
                if isinstance(event, RunFailed):
                    self.status, self.message = event.status, event.message
                self.copied_from = event.copied_from
                self.record_source = "observed" if event.observed else "reported"
                self.tags = list(dict.fromkeys(self.tags + event.tags))
                self.ended_at, self.seconds, self.imported_from = event.at, event.seconds, event.imported_from
                self.agent_usage += event.usage
            case EvaluationJudged():
                self.evaluation_results.append(PlacedResult(position=event.position, **vars(event.result)))
                self.evaluation_results.sort(key=lambda result: result.position)
                self.judge_usage += event.result.usage
            case EvaluationLabelled() if labelled := self.result_at(event.position):
                labelled.label = Label.of(event)
            case VerdictComputed():
                self.verdict, self.score, self.reason = event.verdict, event.score, event.reason
            case RunOutdated():
                self.outdated = True
        if self.outdated and self.verdict == "pass":
            self.verdict, self.score, self.reason, self.message = "none", None, "error", LATE_SPANS
        elif self.outdated and self.status == "error":
            self.message = LATE_SPANS
