"""One agent's runs in a sheet, added up by scenario."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress
from typing import TypeVar

from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.pairing import label
from jurat_domain.comparing.sheet import Mark, Sheet
from jurat_domain.plan import run_id

T = TypeVar("T")


class Repetitions:
    """The totals of one agent's runs of one scenario."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.counting = [mark.is_evidence for mark in marks]
        self.tally = Tally(sum(mark.verdict == "pass" for mark in marks), sum(self.counting))
        # A run that the agent did not complete has no evaluations.
        judged = [mark for mark in marks if mark.verdict != "none"]
        self.judged = len(judged)
        self.failures = Counter(chain.from_iterable(mark.failed for mark in judged))
        self.errors = Counter(chain.from_iterable(mark.unjudged for mark in judged))
        ranks = [(mark.verdict == "pass", -len(mark.failed), n) for n, mark in enumerate(marks) if mark.is_evidence]
        self.worst, self.best = (min(ranks)[-1], max(ranks)[-1]) if ranks else (0, 0)
        self.failed_in_worst = list(marks[self.worst].failed)

    def tally_of(self, evaluation: str) -> Tally:
        answered = self.judged - self.errors[evaluation]
        return Tally(answered - self.failures[evaluation], answered)


class Column:
    """One agent's runs, with a row for each scenario. Both are given by position."""

    def __init__(self, sheet: Sheet, agent: int, scenarios: Sequence[int]) -> None:
        self.sheet, self.scenarios = sheet, scenarios
        self.agent = sheet.agents[agent]
        self.label = label(self.agent)
        self.cells = sheet.cells(agent, scenarios)
        add_up = cache(Repetitions)
        self.repetitions = [add_up(sheet.marks[cell]) for cell in self.cells]
        self.counting = list(chain.from_iterable(each.counting for each in self.repetitions))
        self._confirming = {each.scenario: each for each in sheet.confirming.runs if each.agent == self.label}

    def scenario(self, row: int) -> str:
        return self.sheet.scenarios[self.scenarios[row]]

    def confirming(self, row: int) -> Tally:
        runs = self._confirming.get(self.scenario(row))
        return runs.tally if runs else NO_RUNS

    def failed_run(self, row: int) -> str:
        """Choose the run that best shows why the scenario does not pass."""
        again = self._confirming.get(self.scenario(row))
        if again and again.failed_run and not self.repetitions[row].tally.runs:
            return again.failed_run
        return self.run(row, best=False)

    def with_confirming(self) -> list[Tally]:
        """List each row's tally, including its confirming runs."""
        if not self._confirming:
            return [each.tally for each in self.repetitions]
        return [each.tally.plus(self.confirming(row)) for row, each in enumerate(self.repetitions)]

    def counted_values(self, by_slot: Sequence[T | None]) -> list[T]:
        values = compress(chain.from_iterable(by_slot[cell] for cell in self.cells), self.counting)
        return [value for value in values if value is not None]

    def run(self, row: int, best: bool) -> str:
        repetitions = self.repetitions[row]
        offset = repetitions.best if best else repetitions.worst
        return run_id(self.sheet.execution.id, self.cells[row].start + offset)
