"""Tell a broken scenario from a flaky one, by counts of runs alone. See docs/comparing.md."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from math import ceil, exp, lgamma
from typing import Literal, NamedTuple

from jurat_domain.comparing.intervals import Tally

Status = Literal["broken", "flaky", "unconfirmed"]

FISHER_SIGNIFICANCE = 0.02
STREAK = 12
"""Failures in a row that show a break. `thresholds_for` raises this if some scenarios never pass."""
ONE_PASS = Tally(passed=1, runs=1)
"""The baseline assumed for a scenario that has none."""


class Thresholds(NamedTuple):
    """A scenario is broken at or below this p-value, or after this many failures with no pass."""

    p_value: float
    streak: int


def is_suspect(base: Tally, new: Tally) -> bool:
    """Whether the pass rate fell to 0 from at least 25%, or fell by over 50 points."""
    return (new.passed == 0 and base.rate >= 1 / 4) or _fell_steeply(base, new)


def thresholds_for(pairs: Iterable[tuple[Tally, Tally]]) -> Thresholds:
    """Set the thresholds from each scenario's base and new tally, so that a flaky suite needs more evidence."""
    counts = Counter(pairs)
    mixed = sum(n for (base, new), n in counts.items() if 0 < base.passed + new.passed < base.runs + new.runs)
    failing = sum(n for (base, new), n in counts.items() if base.passed + new.passed == 0)
    falls = sorted((_fisher_p_value(*pair), n) for pair, n in counts.items() if _fell_steeply(*pair))

    # Benjamini-Hochberg: the more scenarios fell steeply, the higher the p-value that counts.
    step = FISHER_SIGNIFICANCE / max(1, mixed)
    threshold, rank = step, 0
    for p_value, count in falls:
        rank += count
        if p_value <= rank * step:
            threshold = rank * step
    return Thresholds(threshold, ceil(STREAK * (failing + 1) ** (2 / 3)))


@lru_cache(10_000)
def assess(base: Tally, new: Tally, confirming: Tally, thresholds: Thresholds) -> tuple[Status, int]:
    """Give a suspect's status and, if it is unconfirmed, how many more failures would show that it is broken."""
    since = new.plus(confirming)
    if _is_broken(base, since, thresholds):
        return "broken", 0
    if since.passed and since.rate > 1 / 4:
        return "flaky", 0
    allowed = thresholds.streak - confirming.runs if since.passed else _streak_for(base, thresholds) - since.runs
    for more in range(1, allowed + 1):
        if _is_broken(base, since.plus(Tally(0, more)), thresholds):
            return "unconfirmed", more
    return "flaky", 0


def _is_broken(base: Tally, since: Tally, thresholds: Thresholds) -> bool:
    if since.passed == 0 and since.runs >= _streak_for(base, thresholds):
        return True
    return _fell_steeply(base, since) and _fisher_p_value(base, since) <= thresholds.p_value


def _streak_for(base: Tally, thresholds: Thresholds) -> int:
    """Divide the streak by the base's pass rate: a base of 50% needs twice as many failures."""
    return ceil(thresholds.streak * base.runs / base.passed)


def _fell_steeply(base: Tally, new: Tally) -> bool:
    return new.runs > 0 and 2 * (base.passed * new.runs - new.passed * base.runs) > base.runs * new.runs


def _fisher_p_value(base: Tally, new: Tally) -> float:
    passes = base.passed + new.passed
    ways = _log_choose(base.runs + new.runs, passes)
    possible = range(max(0, passes - base.runs), new.passed + 1)
    return sum(exp(_log_choose(new.runs, n) + _log_choose(base.runs, passes - n) - ways) for n in possible)


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
