"""Looks up what tokens cost."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field
from pydantic_core import from_json

from jurat_domain.base import Model
from jurat_domain.usage import Usage
from jurat_llm import direct, lite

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


@cache
def listed_price(model: str) -> Price | None:
    prices = _price_list(model)
    entry = prices.get(model) or prices.get(model.partition("/")[2]) or {}
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    return Price(
        input=entry["input_cost_per_token"] * _MILLION,
        output=entry["output_cost_per_token"] * _MILLION,
        cached=entry["cache_read_input_token_cost"] * _MILLION if "cache_read_input_token_cost" in entry else None,
    )


def _price_list(model: str) -> Any:
    """Return LiteLLM's prices. For a direct call, read its JSON file to avoid the 1.5 s import."""
    if direct.handles(model) and (spec := find_spec("litellm")) and spec.origin:
        with suppress(FileNotFoundError):
            return from_json(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    lite.import_litellm()
    return lite.PRICES
