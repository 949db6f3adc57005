"""Simulated suites, whose true pass rates are known."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from jurat_domain.comparing.comparison import compare
from jurat_domain.comparing.intervals import NO_RUNS, Tally, rate_interval
from jurat_domain.comparing.outcomes import Confirmation, ConfirmingRuns
from jurat_domain.comparing.rounds import Confirming
from tests.support.outcomes import RUNS, ended

SUITES = {
    "steady": lambda _: 0.95,
    "coin": lambda _: 0.5,
    "mixed": lambda random: random.betavariate(1.6, 0.4),
    "all or nothing": lambda random: float(random.random() < 0.85),
    "even": lambda random: random.random(),
    "split": lambda random: random.betavariate(0.5, 0.5),
}
"""How a scenario's chance of passing is drawn."""
TRUE_RATES = {"steady": 95, "coin": 50, "mixed": 80, "all or nothing": 85, "even": 50, "split": 50}


def passes(random, chance, repetitions):
    return sum(random.random() < chance for _ in range(repetitions))


def coverage(suite, scenarios, repetitions, trials):
    random, held = Random(1), 0
    for _ in range(trials):
        drawn = [passes(random, SUITES[suite](random), repetitions) for _ in range(scenarios)]
        low, high = rate_interval(drawn, repetitions)
        held += low <= TRUE_RATES[suite] <= high
    return 100 * held / trials


def gate(base, new, run):
    """Compare two tables and confirm the suspects as the scheduler does. `run(scenario, times)` gives a tally."""
    comparison = compare(base, new)
    left = Confirming(execution="x", number=1, thresholds=comparison.thresholds, suspects=comparison.to_confirm)
    tallies = {}
    while chosen := left.next_round():
        results = {scenario: run(scenario, chosen.repetitions) for scenario in chosen.scenarios}
        for scenario, result in results.items():
            tallies[chosen.agent, scenario] = tallies.get((chosen.agent, scenario), NO_RUNS).plus(result)
        left = left.after(chosen.agent, results, cost=0)
    if not tallies:
        return comparison
    runs = [ConfirmingRuns(agent=agent, scenario=id, **tally._asdict()) for (agent, id), tally in tallies.items()]
    return compare(base, replace(new, confirming=Confirmation(runs=runs)))


class Simulated(NamedTuple):
    regressed: float
    """In percent of the trials."""
    confirming_runs: float
    """The mean of a trial."""


def simulate(suite, scenarios, repetitions, trials, drop=0, falls_to=None, agents="a", new_repetitions=None):
    """Put an agent through the gate many times.

    A drop shrinks every chance by one factor, so that their mean falls by its points. With `falls_to`, the first
    scenario always passed, and now has that chance.
    """
    random, kept = Random(1), 1 - drop / TRUE_RATES[suite]
    shapes = [
        ended([" ".join(["-" * n] * len(agents))] * scenarios, agents)
        for n in (repetitions, new_repetitions or repetitions)
    ]

    def drawn(shape, chances):
        width = shape.execution.repetitions * len(agents)
        signs = ("+" if random.random() < chance else "-" for chance in chances for _ in range(width))
        return replace(shape, marks=tuple(RUNS[sign][0] for sign in signs))

    def trial():
        before = [SUITES[suite](random) for _ in range(scenarios)]
        after = [chance * kept for chance in before]
        if falls_to is not None:
            before[0], after[0] = 1, falls_to
        comparison = gate(
            drawn(shapes[0], before),
            drawn(shapes[1], after),
            lambda scenario, times: Tally(passes(random, after[int(scenario[1:])], times), times),
        )
        assert not comparison.cannot_tell, "confirming ends with an answer"
        return comparison.outcome == "regressed", comparison.confirming.run_count

    regressed, runs = zip(*(trial() for _ in range(trials)), strict=True)
    return Simulated(100 * sum(regressed) / trials, sum(runs) / trials)
