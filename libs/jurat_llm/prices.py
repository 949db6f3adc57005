"""What tokens cost: the operator's own prices, else those that ship with LiteLLM."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pydantic import Field
from pydantic_core import from_json

from jurat_domain.base import Model
from jurat_domain.usage import Usage

_MILLION = 1_000_000


class Price(Model):
    """In US dollars a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)

    def of(self, usage: Usage) -> float:
        cached = self.input if self.cached is None else self.cached
        fresh = usage.input_tokens - usage.cached_tokens
        return (fresh * self.input + usage.cached_tokens * cached + usage.output_tokens * self.output) / _MILLION


@cache
def listed_price(model: str) -> Price | None:
    """Read from LiteLLM's file, without the cost of importing it."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    prices = from_json(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    entry = prices.get(model) or prices.get(model.partition("/")[2]) or {}
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    return Price(
        input=entry["input_cost_per_token"] * _MILLION,
        output=entry["output_cost_per_token"] * _MILLION,
        cached=entry["cache_read_input_token_cost"] * _MILLION if "cache_read_input_token_cost" in entry else None,
    )
