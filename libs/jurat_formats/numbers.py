"""Formats numbers for reports."""

from jurat_domain.usage import Usage


def percent(value: float) -> str:
    """Round to one decimal. Show 0 and 100 only when exact: 99.99 becomes 99.9."""
    if value not in (0, 100):
        value = min(max(value, 0.1), 99.9)
    return f"{value:.1f}".removesuffix(".0")


def tokens_and_cost(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, " + ("cost unknown" if usage.cost is None else f"${usage.cost:.4f}")
