"""How well a judge agrees with labels."""

from collections import Counter
from collections.abc import Sequence
from math import hypot, sqrt

from pydantic import Field, JsonValue

from jurat_domain.base import Model, Percent, Text
from jurat_domain.evaluation import Confidence, Evaluation
from jurat_domain.results import About, EvaluationResult
from jurat_domain.usage import Usage

_Z = 1.96


class LabelledRun(Model, extra="ignore", coerce_numbers_to_str=True):
    """A line of a calibration file. Unknown keys are dropped, so the judge never sees them."""

    id: str | None = None
    prompt: str | None = None
    context: Text | None = None
    messages: JsonValue = Field(description="The transcript, in any known format.")
    criterion: Text
    about: About | None = None
    floor: Percent | None = None
    min_confidence: Confidence | None = None
    label: bool = Field(description="True if the run deserves a pass.")

    def evaluation(self) -> Evaluation:
        asked = self.model_dump(include={"about", "floor", "min_confidence"})
        return Evaluation(id="criterion", judging_instructions=self.criterion, **asked)


class JudgedRow(Model):
    id: str
    criterion: str
    label: bool
    result: EvaluationResult


class Calibration(Model):
    judge: list[str]
    prompt_version: int
    rows: int
    false_passes: int
    false_fails: int
    errors: int = Field(description="Rows that the judge could not answer. They count as wrong in the accuracy.")
    balanced_accuracy: float = Field(description="The mean of the accuracies on true and on false labels.")
    interval: tuple[float, float] = Field(description="The 95% interval of `balanced_accuracy`.")
    usage: Usage
    wrong: list[JudgedRow]
    stopped: str | None = Field(None, description="Why not every row was judged. The figures are for those that were.")


def _wilson(right: int, count: int) -> tuple[float, float, float]:
    share, prior = right / count, _Z**2 / count
    centre, half = share + prior / 2, sqrt(prior * (share * (1 - share) + prior / 4))
    return share, (centre - half) / (1 + prior), (centre + half) / (1 + prior)


def calibration_of(judged: Sequence[JudgedRow], judge: list[str], prompt_version: int) -> Calibration:
    """Measure the judge. The interval joins the two labels' Wilson intervals, by Newcombe's method."""
    wrong = [row for row in judged if row.result.outcome != ("passed" if row.label else "failed")]
    totals = Counter(row.label for row in judged)
    misses = Counter(row.label for row in wrong)
    shares = [_wilson(count - misses[label], count) for label, count in totals.items()]
    mean = 100 * sum(share for share, _, _ in shares) / len(shares)
    below = 100 * hypot(*(share - low for share, low, _ in shares)) / len(shares)
    above = 100 * hypot(*(high - share for share, _, high in shares)) / len(shares)
    outcomes = [row.result.outcome for row in wrong]
    return Calibration(
        judge=judge,
        prompt_version=prompt_version,
        rows=len(judged),
        false_passes=outcomes.count("passed"),
        false_fails=outcomes.count("failed"),
        errors=outcomes.count("error"),
        balanced_accuracy=mean,
        interval=(max(0, mean - below), min(100, mean + above)),
        usage=sum((row.result.usage for row in judged), Usage()),
        wrong=wrong,
    )
