"""Looks up what tokens cost."""

import re
from functools import lru_cache

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.usage import Usage
from jurat_llm.model_list import list_entry

_MILLION = 1_000_000


class Price(Model):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)

    def of(self, usage: Usage) -> float:
        cached = self.input if self.cached is None else self.cached
        fresh = usage.input_tokens - usage.cached_tokens
        return (fresh * self.input + usage.cached_tokens * cached + usage.output_tokens * self.output) / _MILLION


@lru_cache(1000)
def listed_price(model: str) -> Price | None:
    entry = list_entry(model)
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    return Price(
        input=entry["input_cost_per_token"] * _MILLION,
        output=entry["output_cost_per_token"] * _MILLION,
        cached=entry["cache_read_input_token_cost"] * _MILLION if "cache_read_input_token_cost" in entry else None,
    )


def reported_price(name: str, own_prices: dict[str, Price]) -> Price | None:
    """Find a price by the name in a provider's response, which lacks the provider and may end in a date."""
    for candidate in (name, re.sub(r"-\d{4}-?\d\d-?\d\d$", "", name)):
        for model, price in own_prices.items():
            if candidate in (model, model.partition("/")[2]):
                return price
    return listed_price(name)
