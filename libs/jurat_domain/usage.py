"""The tokens and cost of model calls."""

from jurat_domain.base import Model


class Usage(Model):
    input_tokens: int = 0
    """Includes `cached_tokens`."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None
    """In US dollars. Null when the price of any of the tokens is unknown."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def unpriced(self) -> bool:
        return self.cost is None and self.tokens > 0

    def __add__(self, other: "Usage") -> "Usage":
        costs = [usage.cost for usage in (self, other) if usage.cost is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost=round(sum(costs), 12) if costs and not (self.unpriced or other.unpriced) else None,
        )
