"""Confidence intervals of pass rates and their differences. See docs/comparing.md."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean
from typing import NamedTuple

Interval = tuple[float, float]

MIN_SCENARIOS_FOR_SPREAD = 6
"""With fewer, chance alone makes every scenario worse over 2.5% of the time, so their spread is ignored."""

_T_QUANTILES = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)
"""Student's t at 97.5%, for 1 to 9 degrees of freedom."""


class Tally(NamedTuple):
    passed: int
    runs: int

    @property
    def rate(self) -> float:
        return self.passed / self.runs

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.passed + other.passed, self.runs + other.runs)


NO_RUNS = Tally(0, 0)


def is_narrow(interval: Interval | None) -> bool:
    return interval is not None and interval[1] - interval[0] <= 50


def _z(intervals: int = 1) -> float:
    """Give the normal quantile at which this many intervals all hold 95% of the time."""
    return NormalDist().inv_cdf(1 - 0.025 / intervals)


def _variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / max(1, len(values) - 1)


def _wilson_lower_bound(rate: float, n: float) -> float:
    z = _z()
    rate -= 0.5 / n  # continuity correction
    if rate <= 0:
        return 0
    return (rate + z * z / (2 * n) - z * sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2)) / (1 + z * z / n)


def rate_interval(passes: Sequence[int], repetitions: int, independent: bool = False) -> Interval:
    """Give a pass rate's 95% interval in percent, from each scenario's number of passes."""
    rates = [passed / repetitions for passed in passes]
    rate, scenarios = fmean(rates), len(rates)
    # Each + 1 adds an imagined scenario with the opposite result, so that a small suite does not look certain.
    correlation = (scenarios * _variance(rates) + 1) / (scenarios * rate * (1 - rate) + 1)
    effective_runs = repetitions if independent else min(repetitions, max(1, 1 / correlation))
    size = scenarios * effective_runs
    return 100 * _wilson_lower_bound(rate, size), 100 - 100 * _wilson_lower_bound(1 - rate, size)


def paired_difference(pairs: Sequence[tuple[Tally, Tally]], comparisons: int = 1) -> tuple[float, Interval]:
    """Give new minus base in percentage points, and its interval. Scenarios have equal weight."""
    z = _z(comparisons)
    scenarios = len(pairs)
    differences, run_variance, steps = [], 0.0, 0.0
    for (base, new), count in Counter(pairs).items():
        runs = base.runs + new.runs
        step = 1 / base.runs + 1 / new.runs
        pooled = (base.passed + new.passed) / runs
        differences += [new.rate - base.rate] * count
        run_variance += count * pooled * (1 - pooled) * step * runs / (runs - 1)
        steps += count * step
    between_runs = (z * sqrt(run_variance) + steps / scenarios / 2) / scenarios
    between_scenarios = z * sqrt(_variance(differences) / scenarios) if scenarios >= MIN_SCENARIOS_FOR_SPREAD else 0
    minimum_margin = z * z / (2 * scenarios**2 / steps + z * z)
    difference, margin = fmean(differences), max(between_runs, between_scenarios, minimum_margin)
    return 100 * difference, (100 * max(-1, difference - margin), 100 * min(1, difference + margin))


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Give Student's 95% interval of a mean, or None for one value."""
    freedom = len(values) - 1
    if not freedom:
        return None
    quantile = _T_QUANTILES[freedom - 1] if freedom <= len(_T_QUANTILES) else _z() + 2.7 / freedom
    mean, margin = fmean(values), quantile * sqrt(_variance(values) / len(values))
    return mean - margin, mean + margin
