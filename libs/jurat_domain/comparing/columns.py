"""One agent's runs in a table, added up by scenario."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, compress
from typing import TypeVar

from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.pairing import label
from jurat_domain.comparing.table import OutcomeKey, OutcomeTable
from jurat_domain.plan import run_id

T = TypeVar("T")


class Repetitions:
    """The totals of one agent's runs of one scenario."""

    def __init__(self, marks: Sequence[OutcomeKey]) -> None:
        self.is_counted = [mark.is_counted for mark in marks]
        self.tally = Tally(sum(mark.verdict == "pass" for mark in marks), sum(self.is_counted))
        # Count evaluations only in runs with a verdict: a run that the agent did not complete has none.
        judged = [mark for mark in marks if mark.verdict != "none"]
        self.judged = len(judged)
        self.failures = Counter(chain.from_iterable(mark.failed for mark in judged))
        self.errors = Counter(chain.from_iterable(mark.unjudged for mark in judged))
        ranks = [(mark.verdict == "pass", -len(mark.failed), n) for n, mark in enumerate(marks) if mark.is_counted]
        self.worst, self.best = (min(ranks)[-1], max(ranks)[-1]) if ranks else (0, 0)
        self.failed_in_worst = list(marks[self.worst].failed)

    def tally_of(self, evaluation: str) -> Tally:
        answered = self.judged - self.errors[evaluation]
        return Tally(answered - self.failures[evaluation], answered)


class Column:
    """One agent's runs, with a row per scenario. `agent` and `scenarios` are table indices."""

    def __init__(self, table: OutcomeTable, agent: int, scenarios: Sequence[int]) -> None:
        self.table, self.scenarios = table, scenarios
        self.agent = table.agents[agent]
        self.label = label(self.agent)
        self.cells = table.cells(agent, scenarios)
        self._is_whole_table = len(table.agents) == 1 and list(scenarios) == list(range(len(table.scenarios)))
        add_up = cache(Repetitions)
        self.repetitions = [add_up(table.marks[cell]) for cell in self.cells]
        self.is_counted = list(chain.from_iterable(each.is_counted for each in self.repetitions))
        self._confirming = {each.scenario: each for each in table.confirming.runs if each.agent == self.label}

    def scenario(self, row: int) -> str:
        return self.table.scenarios[self.scenarios[row]]

    def confirming(self, row: int) -> Tally:
        runs = self._confirming.get(self.scenario(row))
        return runs.tally if runs else NO_RUNS

    def failed_run(self, row: int) -> str:
        again = self._confirming.get(self.scenario(row))
        if again and again.failed_run and not self.repetitions[row].tally.runs:
            return again.failed_run
        return self.run(row, self.repetitions[row].worst)

    def tallies_with_confirming(self) -> list[Tally]:
        if not self._confirming:
            return [each.tally for each in self.repetitions]
        return [each.tally.plus(self.confirming(row)) for row, each in enumerate(self.repetitions)]

    def counted_values(self, by_slot: Sequence[T | None]) -> list[T]:
        values = by_slot if self._is_whole_table else chain.from_iterable(by_slot[cell] for cell in self.cells)
        return [value for value in compress(values, self.is_counted) if value is not None]

    def run(self, row: int, repetition: int) -> str:
        """Give a run's id. `repetition` counts from 0."""
        return run_id(self.table.execution.id, self.cells[row].start + repetition)
