"""Choose which suspects run again. Each round of confirming runs is an execution."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from jurat_domain.base import Model
from jurat_domain.comparing.breaks import Thresholds
from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.suspects import Suspect

FIRST_ROUND_SUSPECTS = 6
"""Start with only a few suspects, since one confirmed break decides the outcome."""
MAX_ROUND_REPETITIONS = 100


class Round(NamedTuple):
    agent: str
    scenarios: list[str]
    repetitions: int


class Confirming(Model):
    """The suspects left to confirm. Stored in each round's plan, so any scheduler can launch the next round."""

    execution: str
    number: int  # of the round, from 1
    thresholds: Thresholds
    suspects: list[Suspect]
    cleared: int = 0
    """How many suspects were found flaky."""
    cost_left: float | None = None
    """The US dollars left of `max_cost`."""
    judging_cost: float = 0
    """The mean cost of the judge and the simulated user for one run."""

    def next_round(self) -> Round | None:
        """Choose one agent's suspects to re-run: once at first, then twice as often as so far.

        Return None if no suspect is left, or if `max_cost` does not cover one more run.
        """
        chosen: list[Suspect] = []
        cost = 0.0
        for suspect in self.suspects:
            if len(chosen) == FIRST_ROUND_SUSPECTS + 3 * self.cleared:
                break
            new_cost = cost + suspect.cost + self.judging_cost
            if (not chosen or suspect.agent == chosen[0].agent) and self._times_affordable(new_cost):
                chosen.append(suspect)
                cost = new_cost
        if not chosen:
            return None
        doubled = max(1, 2 * min(suspect.confirming.runs for suspect in chosen))
        needed = min(suspect.failures_needed for suspect in chosen)
        repetitions = min(doubled, needed, self._times_affordable(cost))
        return Round(chosen[0].agent, [suspect.scenario for suspect in chosen], repetitions)

    def _times_affordable(self, cost: float) -> int:
        if self.cost_left is not None and self.cost_left <= 0:
            return 0
        if self.cost_left is None or not cost:
            return MAX_ROUND_REPETITIONS
        return min(MAX_ROUND_REPETITIONS, int(round(self.cost_left / cost, 6)))

    def after(self, agent: str, results: Mapping[str, Tally], cost: float) -> Self:
        """Reassess the suspects with a round's tallies. Drop a suspect with no judged run, and all if one is broken."""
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
