"""Which scenarios went otherwise after a change."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, compress
from typing import TypeVar

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.intervals import Tally
from jurat_domain.comparing.sheet import Mark, Sheet
from jurat_domain.plan import run_id

T = TypeVar("T")


class Share(Model):
    passed: int
    runs: int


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


class _Repetitions:
    """What one agent's runs of one scenario add up to."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.counting = [mark.is_evidence for mark in marks]
        self.tally = Tally(sum(mark.verdict == "pass" for mark in marks), sum(self.counting))
        # A run that the agent did not complete has no evaluations.
        judged = [mark for mark in marks if mark.verdict != "none"]
        self.judged = len(judged)
        self.failures = Counter(chain.from_iterable(mark.failed for mark in judged))
        self.errors = Counter(chain.from_iterable(mark.unjudged for mark in judged))
        ranks = [(mark.verdict == "pass", -len(mark.failed), n) for n, mark in enumerate(marks) if mark.is_evidence]
        self.ranked = [n for *_, n in sorted(ranks)]

    def tally_of(self, evaluation: str) -> Tally:
        answered = self.judged - self.errors[evaluation]
        return Tally(answered - self.failures[evaluation], answered)


class Column:
    """One agent's runs of the scenarios that are compared, which are given by position."""

    def __init__(self, sheet: Sheet, agent: int, scenarios: Sequence[int]) -> None:
        self.sheet, self.agent, self.scenarios = sheet, sheet.agents[agent], scenarios
        self.cells = sheet.cells(agent, scenarios)
        add_up = cache(_Repetitions)
        self.repetitions = [add_up(sheet.marks[cell]) for cell in self.cells]
        self.counting = list(chain.from_iterable(each.counting for each in self.repetitions))

    def known(self, by_slot: Sequence[T | None]) -> list[T]:
        """Of the runs that count."""
        values = compress(chain.from_iterable(by_slot[cell] for cell in self.cells), self.counting)
        return [value for value in values if value is not None]

    def run(self, row: int, best: bool) -> str:
        return run_id(self.sheet.execution.id, self.cells[row].start + self.repetitions[row].ranked[-1 if best else 0])


def flips(base: Column, new: Column, rows: Iterable[int]) -> Iterator[Flip]:
    """Among rows that have a run that counts on both sides."""
    share = cache(lambda tally: Share(passed=tally.passed, runs=tally.runs))

    @cache
    def flipped_evaluations(before: _Repetitions, after: _Repetitions) -> list[EvaluationFlip]:
        tallies = {id: (before.tally_of(id), after.tally_of(id)) for id in sorted({*before.failures, *after.failures})}
        return [EvaluationFlip(id=id, base=share(b), new=share(n)) for id, (b, n) in tallies.items() if _rise(b, n)]

    for row in rows:
        before, after = base.repetitions[row], new.repetitions[row]
        rise, evaluations = _rise(before.tally, after.tally), flipped_evaluations(before, after)
        if rise or evaluations:
            yield Flip(
                scenario=new.sheet.scenarios[new.scenarios[row]],
                base=share(before.tally),
                new=share(after.tally),
                evaluations=evaluations,
                base_run=base.run(row, best=rise <= 0),
                new_run=new.run(row, best=rise > 0),
            )


def _rise(base: Tally, new: Tally) -> int:
    """Has the sign of the change in the rate."""
    return new.passed * base.runs - base.passed * new.runs
