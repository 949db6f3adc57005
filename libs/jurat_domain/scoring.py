"""Decide the verdicts of runs and executions."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from jurat_domain.base import Model
from jurat_domain.results import EvaluationResult
from jurat_domain.scenario import Scenario

RunVerdict = Literal["pass", "fail", "none"]
ExecutionVerdict = Literal["pass", "partial", "fail", "none"]
Failure = Literal["failed", "time_limit", "budget_limit", "error", "cancelled"]
Reason = Literal[Failure, "record_too_long", "judge_error"]

AGENT_FAULTS = ("failed", "time_limit", "budget_limit")
MAX_UNJUDGED_SHARE = 0.1
"""Above this share of unjudged runs, a pass rate says too little to compare or to chart."""


class Decision(NamedTuple):
    verdict: RunVerdict
    score: float | None = None
    reason: Reason | None = None


def exact(number: float) -> Fraction:
    """Convert 0.1 to exactly 1/10."""
    return Fraction(int(number)) if number == int(number) else Fraction(str(number))


def decide_run(scenario: Scenario, results: Sequence[EvaluationResult]) -> Decision:
    """Score a run, given one result for each of `scenario.all_evaluations()`, in order.

    A result with an error scores nothing. The verdict is "none" if the errors could decide between pass and fail,
    or if every result is an error.
    """
    weights = [exact(evaluation.weight) for evaluation in scenario.all_evaluations()]

    def share(outcome: str) -> Fraction:
        weight = sum(w for w, result in zip(weights, results, strict=True) if result.outcome == outcome)
        return Fraction(100 * weight) / sum(weights)

    causes = [result.cause for result in results if result.outcome == "error"]
    score = share("passed")
    best_possible = score + share("error") if causes else score
    needed = 100 if scenario.passing_score is None else exact(scenario.passing_score)
    if best_possible < needed:
        return Decision("fail", float(score))
    if score >= needed and len(causes) < len(results):
        return Decision("pass", float(score))
    reasons: tuple[Reason, ...] = ("record_too_long", "cancelled")
    return Decision("none", reason=next((reason for reason in reasons if reason in causes), "judge_error"))


WORST_FIRST = ("fail", "partial", "none", "pass")


class Counts(Model):
    """Slots by outcome. While an execution runs, they add up to less than `total`."""

    total: int
    passed: int = 0
    failed: int = 0
    agent_faults: int = 0
    unjudged: int = 0

    @property
    def decided(self) -> int:
        return self.passed + self.failed + self.agent_faults + self.unjudged

    @property
    def pass_rate(self) -> float:
        return 100 * self.passed / self.total

    @property
    def judged(self) -> int:
        """The slots that say something about the agent. With none, there is no pass rate to show."""
        return self.passed + self.failed + self.agent_faults

    @property
    def best_pass_rate(self) -> float:
        """The pass rate if every unjudged slot passed."""
        return 100 * (self.passed + self.unjudged) / self.total

    @property
    def is_too_unjudged(self) -> bool:
        return self.unjudged > MAX_UNJUDGED_SHARE * self.total

    def count(self, verdict: RunVerdict, reason: Reason | None, slots: int = 1) -> None:
        if verdict == "pass":
            self.passed += slots
        elif verdict == "fail":
            self.failed += slots
        elif reason in AGENT_FAULTS:
            self.agent_faults += slots
        else:
            self.unjudged += slots

    def closed(self) -> "Counts":
        """Copy the counts, with the undecided slots as unjudged."""
        return self.model_copy(update={"unjudged": self.unjudged + self.total - self.decided})

    @classmethod
    def sum(cls, parts: Sequence["Counts"]) -> "Counts":
        return cls(**{field: sum(getattr(part, field) for part in parts) for field in cls.model_fields})


def decide_execution(agents: Sequence[Counts], passing_rate: float, cancelled: bool) -> ExecutionVerdict:
    needed = exact(passing_rate) / 100
    if cancelled:
        return "none"
    if all(counts.passed >= needed * counts.total for counts in agents):
        return "pass"
    if all(counts.passed + counts.unjudged >= needed * counts.total for counts in agents):
        return "none"
    return "partial" if any(counts.passed for counts in agents) else "fail"
