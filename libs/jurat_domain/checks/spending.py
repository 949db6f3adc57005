"""Checks on the time, tokens and money that the agent took."""

from typing import NamedTuple

from pydantic import Field

from jurat_domain.checks.base import CheckBase, Finding, Undecidable
from jurat_domain.usage import Usage


class Spent(NamedTuple):
    seconds: float | None
    usage: Usage
    usage_is_whole: bool

    @property
    def tokens(self) -> int | None:
        """All the agent's tokens, or None if unknown. A cost of 0 means that it called no model."""
        is_reported = self.usage.tokens > 0 or self.usage.cost == 0
        return self.usage.tokens if is_reported and self.usage_is_whole else None

    @property
    def cost(self) -> float | None:
        return self.usage.cost if self.usage_is_whole else None


class SpendingCheck(CheckBase):
    about = "absence"

    def measure(self, spent: Spent) -> Finding:
        raise NotImplementedError


class MaxSeconds(SpendingCheck):
    max_seconds: float = Field(gt=0)

    def measure(self, spent: Spent) -> Finding:
        if spent.seconds is None:
            raise Undecidable("The run was made elsewhere, so Jurat does not know how long it took.")
        summary = f"The agent took {spent.seconds:,.3f} s. The limit is {self.max_seconds:g} s."
        return Finding(spent.seconds <= self.max_seconds, summary)


class MaxTokens(SpendingCheck):
    max_tokens: int = Field(ge=0)

    def measure(self, spent: Spent) -> Finding:
        passed = spent.usage.tokens <= self.max_tokens
        if passed and spent.tokens is None:
            raise Undecidable("The agent reported no tokens, or none for some of its replies.")
        return Finding(passed, f"The agent used {spent.usage.tokens:,} tokens. The limit is {self.max_tokens:,}.")


class MaxCost(SpendingCheck):
    max_cost: float = Field(ge=0, description="In US dollars.")

    def measure(self, spent: Spent) -> Finding:
        reported = spent.usage.cost or 0
        passed = reported <= self.max_cost
        if passed and spent.usage.unpriced:
            raise Undecidable("The agent reported tokens but no cost: have it report one, or set JURAT_PRICES.")
        if passed and spent.cost is None:
            raise Undecidable("The agent reported no cost, or none for some of its replies.")
        return Finding(passed, f"The agent cost ${reported:g}. The limit is ${self.max_cost:g}.")
