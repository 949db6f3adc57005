"""Numbers for people."""


def percent(value: float) -> str:
    """Never rounded to 0 or 100, which would say more than is so."""
    return f"{value if value in (0, 100) else min(max(value, 0.1), 99.9):.1f}".removesuffix(".0")
