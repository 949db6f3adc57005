"""Decides when a pooled verdict is worth a message."""

from jurat_domain.comparing.intervals import Interval, rate_interval
from jurat_domain.scoring import Counts, ExecutionVerdict

RECOVERY_POINTS = 2
CLEARLY_MORE = 1.2
"""Keeps false alarms under 5%, although the question is asked again after every run."""


def seconds_to_hold(
    announced: ExecutionVerdict | None, verdict: ExecutionVerdict, pass_rate: float, passing_rate: float, window: float
) -> float:
    """Say how long a new verdict must last before it is announced.

    Trouble is announced at once. Its end is announced at once only if the rate is clear of the threshold, so a rate
    that hovers there sends one message and not many.
    """
    if announced is None or (verdict in ("fail", "partial") and announced in ("pass", "none")):
        return 0
    margin = min(RECOVERY_POINTS, (100 - passing_rate) / 2)
    if verdict == "pass" and pass_rate >= passing_rate + margin:
        return 0
    # A new version has no runs for a moment, and that is no news.
    return window / 288 if verdict == "none" else window / 24


def is_clearly_worse(new: Counts, base: Counts) -> bool:
    """Whether the least failure rate that the new runs allow is well above the most that the base's allow."""
    after, before = _judged_interval(new), _judged_interval(base)
    return after is not None and before is not None and 100 - after[1] > CLEARLY_MORE * (100 - before[0])


def _judged_interval(counts: Counts) -> Interval | None:
    judged = counts.total - counts.unjudged
    return rate_interval([counts.passed], judged, independent=True) if judged else None
