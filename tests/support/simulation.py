"""Simulated suites, whose true pass rates are known."""

from random import Random

from jurat_domain.comparing.intervals import Tally, paired_difference, rate_interval

SUITES = {
    "steady": lambda _: 0.95,
    "coin": lambda _: 0.5,
    "mixed": lambda random: random.betavariate(1.6, 0.4),
    "all or nothing": lambda random: float(random.random() < 0.85),
}
"""How a scenario's chance of passing is drawn."""
TRUE_RATES = {"steady": 95, "coin": 50, "mixed": 80, "all or nothing": 85}


def passes(random, chance, repetitions):
    return sum(random.random() < chance for _ in range(repetitions))


def coverage(suite, scenarios, repetitions, trials):
    random, held = Random(1), 0
    for _ in range(trials):
        drawn = [passes(random, SUITES[suite](random), repetitions) for _ in range(scenarios)]
        low, high = rate_interval(drawn, repetitions)
        held += low <= TRUE_RATES[suite] <= high
    return 100 * held / trials


def called_regressed(suite, scenarios, repetitions, trials, drop=0, agents=1, new_repetitions=None):
    """In percent of the trials. A drop shrinks every chance by one factor, so that their mean falls by its points."""
    random, calls, again = Random(1), 0, new_repetitions or repetitions
    kept = 1 - drop / TRUE_RATES[suite]

    def regressed(chances):
        base = [Tally(passes(random, chance, repetitions), repetitions) for chance in chances]
        new = [Tally(passes(random, chance * kept, again), again) for chance in chances]
        return paired_difference(list(zip(base, new, strict=True)), agents)[1][1] < 0

    for _ in range(trials):
        chances = [SUITES[suite](random) for _ in range(scenarios)]
        calls += any(regressed(chances) for _ in range(agents))
    return 100 * calls / trials
