"""Choose which suspects run again. Each round of confirming runs is an execution."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from jurat_domain.base import Model
from jurat_domain.comparing.breaks import Thresholds
from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.suspects import Suspect

FIRST_WIDTH = 6
"""How many suspects run together at first. If many are broken, a few are enough to decide the outcome."""
MAX_ROUND_REPETITIONS = 100


class Round(NamedTuple):
    agent: str
    scenarios: list[str]
    repetitions: int


class Confirming(Model):
    """What is left to confirm. Each round's plan carries it, so any scheduler can launch the next."""

    execution: str
    number: int
    """The round's number, from 1, among all that confirm the execution."""
    thresholds: Thresholds
    suspects: list[Suspect]
    """The unconfirmed suspects."""
    cleared: int = 0
    """How many suspects were found flaky."""
    cost_left: float | None = None
    """The US dollars left of `max_cost`."""
    judging_cost: float = 0
    """The mean cost of the judge and the simulated user for one run."""

    def next_round(self) -> Round | None:
        """Choose the next runs: one for a fresh suspect, and more for one that keeps failing.

        There are none if no suspect is left, or if `max_cost` does not cover one more run.
        """
        chosen: list[Suspect] = []
        cost = 0.0
        for suspect in self.suspects:
            if len(chosen) == FIRST_WIDTH + 3 * self.cleared:
                break
            with_it = cost + suspect.cost + self.judging_cost
            if (not chosen or suspect.agent == chosen[0].agent) and self._times_affordable(with_it):
                chosen.append(suspect)
                cost = with_it
        if not chosen:
            return None
        wanted = min(min(max(1, 2 * each.confirming.runs), each.failures_needed) for each in chosen)
        repetitions = min(wanted, self._times_affordable(cost))
        return Round(chosen[0].agent, [suspect.scenario for suspect in chosen], repetitions)

    def _times_affordable(self, cost: float) -> int:
        if self.cost_left is not None and self.cost_left <= 0:
            return 0
        if self.cost_left is None or not cost:
            return MAX_ROUND_REPETITIONS
        return min(MAX_ROUND_REPETITIONS, int(round(self.cost_left / cost, 6)))

    def after(self, agent: str, results: Mapping[str, Tally], cost: float) -> Self:
        """Take a round's results, by scenario, into account.

        One broken scenario ends the confirming. A scenario of which no run could be judged is given up.
        """
        suspects = []
        for suspect in self.suspects:
            result = results.get(suspect.scenario) if suspect.agent == agent else None
            if result is None:
                suspects.append(suspect)
            elif result != NO_RUNS:
                suspects.append(suspect.after(result, self.thresholds))
        cleared = self.cleared + sum(suspect.status == "flaky" for suspect in suspects)
        decided = any(suspect.status == "broken" for suspect in suspects)
        return self.model_copy(
            update={
                "number": self.number + 1,
                "suspects": [] if decided else [suspect for suspect in suspects if suspect.status == "unconfirmed"],
                "cleared": cleared,
                "cost_left": None if self.cost_left is None else self.cost_left - cost,
            }
        )
