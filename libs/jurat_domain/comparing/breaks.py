"""Telling a broken scenario from a flaky one, by counts of runs alone. docs/comparing.md gives the reasons."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from math import ceil, exp, lgamma
from typing import Literal, NamedTuple

from jurat_domain.comparing.intervals import Tally

Status = Literal["broken", "flaky", "unconfirmed"]

SIGNIFICANCE = 0.02
"""The level of Fisher's test, shared among all scenarios."""
STREAK = 12
"""Failures in a row that show a break, if no scenario fails on both sides."""
ONE_PASS = Tally(passed=1, runs=1)
"""The base of a scenario that has none, and so must pass by itself."""


class Thresholds(NamedTuple):
    """What it takes to call a scenario broken, in one comparison."""

    p_value: float
    streak: int


def is_suspect(base: Tally, new: Tally) -> bool:
    """Whether a scenario that used to pass has not passed since, or has lost over half of its runs."""
    return (new.passed == 0 and base.rate >= 1 / 4) or _fell_steeply(base, new)


def thresholds_for(pairs: Iterable[tuple[Tally, Tally]]) -> Thresholds:
    """Set the thresholds from each scenario's base and new tally, so that a flaky suite needs more evidence."""
    counts = Counter(pairs)
    mixed = sum(n for (base, new), n in counts.items() if 0 < base.passed + new.passed < base.runs + new.runs)
    failing = sum(n for (base, new), n in counts.items() if base.passed + new.passed == 0)
    falls = sorted((_fisher(*pair), n) for pair, n in counts.items() if _fell_steeply(*pair))

    # Benjamini and Hochberg's procedure: several steep falls support each other.
    step = SIGNIFICANCE / max(1, mixed)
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
    return _fell_steeply(base, since) and _fisher(base, since) <= thresholds.p_value


def _streak_for(base: Tally, thresholds: Thresholds) -> int:
    """Count the failures that show a break. A base that passed half of its runs doubles them."""
    return ceil(thresholds.streak * base.runs / base.passed)


def _fell_steeply(base: Tally, new: Tally) -> bool:
    return new.runs > 0 and 2 * (base.passed * new.runs - new.passed * base.runs) > base.runs * new.runs


def _fisher(base: Tally, new: Tally) -> float:
    """Compute the chance of so few new passes, or fewer, if runs are shuffled between the sides."""
    passes = base.passed + new.passed
    ways = _log_choose(base.runs + new.runs, passes)
    possible = range(max(0, passes - base.runs), new.passed + 1)
    return sum(exp(_log_choose(new.runs, n) + _log_choose(base.runs, passes - n) - ways) for n in possible)


def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)
