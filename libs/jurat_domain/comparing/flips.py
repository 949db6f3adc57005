"""Find the scenarios whose pass rate changed."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from pydantic import Field, TypeAdapter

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


_FLIPS = TypeAdapter(list[Flip], config={"defer_build": True})


class _Move(NamedTuple):
    """What the flips of all scenarios with the same outcomes share."""

    difference: float
    base: Share
    new: Share
    evaluations: list[EvaluationFlip]
    base_repetition: int
    new_repetition: int


def flips(base: Column, new: Column, rows: Iterable[int]) -> list[Flip]:
    """List the rows whose pass rate changed, the worst first. Each row must have a counted run on both sides."""
    move_of = cache(_move)
    moved = [(row, move) for row in rows if (move := move_of(base.repetitions[row], new.repetitions[row]))]
    moved.sort(key=lambda each: each[1].difference)
    # Validate them in one call, which is quicker than making each by itself.
    return _FLIPS.validate_python(
        {
            "scenario": new.scenario(row),
            "base": move.base,
            "new": move.new,
            "evaluations": move.evaluations,
            "base_run": base.run(row, move.base_repetition),
            "new_run": new.run(row, move.new_repetition),
        }
        for row, move in moved
    )


def _move(before: Repetitions, after: Repetitions) -> _Move | None:
    tallies = {id: (before.tally_of(id), after.tally_of(id)) for id in sorted({*before.failures, *after.failures})}
    evaluations = [
        EvaluationFlip(id=id, base=Share.of(b), new=Share.of(n)) for id, (b, n) in tallies.items() if _rise(b, n)
    ]
    rise = _rise(before.tally, after.tally)
    if not rise and not evaluations:
        return None
    examples = (before.worst, after.best) if rise > 0 else (before.best, after.worst)
    shares = Share.of(before.tally), Share.of(after.tally)
    return _Move(after.tally.rate - before.tally.rate, *shares, evaluations, *examples)


def _rise(base: Tally, new: Tally) -> int:
    """Return a number above 0 if the pass rate rose, and below 0 if it fell."""
    return new.passed * base.runs - base.passed * new.runs
