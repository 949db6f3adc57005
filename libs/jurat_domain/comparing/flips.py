"""Which scenarios went otherwise after a change."""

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
    """A scenario whose pass rate moved, or that of one of its evaluations."""

    scenario: str
    base: Share
    new: Share
    evaluations: list[EvaluationFlip]
    base_run: str = Field(description="A run that shows it: the better side gives its best, and the other its worst.")
    new_run: str

    @property
    def difference(self) -> float:
        return self.new.passed / self.new.runs - self.base.passed / self.base.runs


def flips(base: Column, new: Column, rows: Iterable[int]) -> Iterator[Flip]:
    """Among rows that have a run that counts on both sides."""
    share = cache(Share.of)

    @cache
    def flipped_evaluations(before: Repetitions, after: Repetitions) -> list[EvaluationFlip]:
        tallies = {id: (before.tally_of(id), after.tally_of(id)) for id in sorted({*before.failures, *after.failures})}
        return [EvaluationFlip(id=id, base=share(b), new=share(n)) for id, (b, n) in tallies.items() if _rise(b, n)]

    for row in rows:
        before, after = base.repetitions[row], new.repetitions[row]
        rise, evaluations = _rise(before.tally, after.tally), flipped_evaluations(before, after)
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
    """Has the sign of the change in the rate."""
    return new.passed * base.runs - base.passed * new.runs
