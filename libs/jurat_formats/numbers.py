"""Formats numbers for reports."""

from jurat_domain.scoring import Counts
from jurat_domain.usage import Usage


def percent(value: float) -> str:
    """Round to one decimal. Show 0 and 100 only when exact: 99.99 becomes 99.9."""
    if value not in (0, 100):
        value = min(max(value, 0.1), 99.9)
    return f"{value:.1f}".removesuffix(".0")


def pass_rate(counts: Counts) -> str:
    """Give a range if many runs are unjudged or still to come, since the rate alone would count them as failures."""
    if not counts.judged:
        return "–"
    if (closed := counts.closed()).is_too_unjudged:
        return f"{percent(counts.pass_rate)}–{percent(closed.best_pass_rate)}%"
    return f"{percent(counts.pass_rate)}%"


def tokens_and_cost(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, " + ("cost unknown" if usage.cost is None else f"${usage.cost:.4f}")
