"""Find the scenarios whose pass rate changed."""

from collections.abc import Iterable, Iterator
from functools import cache

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.columns import Column, Repetitions
from jurat_domain.comparing.intervals import Tally
from jurat_domain.comparing.suspects import Share


class EvaluationFlip(Model):
    id: str
    base: Share
    new: Share


class Flip(Model):
    """A scenario whose pass rate changed, overall or for one evaluation."""

    scenario: str
    base: Share
    new: Share
    evaluations: list[EvaluationFlip]
    base_run: str = Field(description="An example: the better side's best run, or the worse side's worst.")
    new_run: str

    @property
    def difference(self) -> float:
        return self.new.passed / self.new.runs - self.base.passed / self.base.runs


def flips(base: Column, new: Column, rows: Iterable[int]) -> Iterator[Flip]:
    """Yield the rows whose pass rate changed. Each row must have a counted run on both sides."""
    share = cache(Share.of)

    @cache
    def flipped_evaluations(before: Repetitions, after: Repetitions) -> list[EvaluationFlip]:
        tallies = {id: (before.tally_of(id), after.tally_of(id)) for id in sorted({*before.failures, *after.failures})}
        return [EvaluationFlip(id=id, base=share(b), new=share(n)) for id, (b, n) in tallies.items() if _rise(b, n)]

    for row in rows:
        before, after = base.repetitions[row], new.repetitions[row]
        rise = _rise(before.tally, after.tally)
        evaluations = flipped_evaluations(before, after)
        if rise or evaluations:
            yield Flip(
                scenario=new.scenario(row),
                base=share(before.tally),
                new=share(after.tally),
                evaluations=evaluations,
                base_run=base.run(row, best=rise <= 0),
                new_run=new.run(row, best=rise > 0),
            )


def _rise(base: Tally, new: Tally) -> int:
    """Return a number above 0 if the pass rate rose, and below 0 if it fell."""
    return new.passed * base.runs - base.passed * new.runs
