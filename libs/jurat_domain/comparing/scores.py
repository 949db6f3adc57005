"""How the judge's scores moved."""

from statistics import fmean

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.columns import Column
from jurat_domain.comparing.intervals import Interval, mean_interval


class ScoreChange(Model):
    """The change in judged score, over the scenarios scored on both sides. They have equal weight."""

    base: float
    new: float
    difference: float
    interval: Interval | None = Field(description="The difference's 95% interval. Null for one scenario.")
    scenarios: int

    @property
    def is_clear(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def score_change(base: Column, new: Column) -> ScoreChange | None:
    if base.table.judge is None or new.table.judge is None:
        return None
    means = zip(_means(base), _means(new), strict=True)
    pairs = [(before, after) for before, after in means if before is not None and after is not None]
    if not pairs:
        return None
    differences = [after - before for before, after in pairs]
    return ScoreChange(
        base=fmean(before for before, _ in pairs),
        new=fmean(after for _, after in pairs),
        difference=fmean(differences),
        interval=mean_interval(differences),
        scenarios=len(pairs),
    )


def _means(column: Column) -> list[float | None]:
    by_scenario = ([score for score in column.table.scores[cell] if score is not None] for cell in column.cells)
    return [fmean(scores) if scores else None for scores in by_scenario]
