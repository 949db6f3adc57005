"""Numbers for people."""

from jurat_domain.usage import Usage


def percent(value: float) -> str:
    """Never rounded to 0 or 100, which would say more than is so."""
    return f"{value if value in (0, 100) else min(max(value, 0.1), 99.9):.1f}".removesuffix(".0")


def tokens_and_cost(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, " + ("cost unknown" if usage.cost is None else f"${usage.cost:.4f}")
