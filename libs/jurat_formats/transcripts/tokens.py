"""Usage, under the names that the formats give it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jurat_domain.usage import Usage
from jurat_formats.transcripts.fields import first, mapping

_ABSURD = 1e12


def amount(value: Any) -> float | None:
    if value is not None and not isinstance(value, bool):
        with suppress(TypeError, ValueError):
            return number if 0 <= (number := float(value)) < _ABSURD else None
    return None


def usage_of(value: object, cost: object = None) -> Usage:
    counts = mapping(value)

    def count(*keys: str) -> int:
        return int(amount(first(counts, *keys)) or 0)

    # Anthropic alone counts the cache apart from the input.
    read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    details = mapping(first(counts, "prompt_tokens_details", "input_tokens_details"))
    prompt = count("prompt_tokens", "total_prompt_tokens", "tokens_sent")
    cached = count("cached_tokens", "cached_input_tokens", "total_cached_tokens")
    return Usage(
        input_tokens=prompt or count("input_tokens") + read + written,
        output_tokens=count("output_tokens", "completion_tokens", "total_completion_tokens", "tokens_received"),
        cached_tokens=read or cached or int(amount(details.get("cached_tokens")) or 0),
        cost=amount(first(counts, "cost", "cost_usd", "total_cost_usd", "instance_cost") if cost is None else cost),
    )


def stated_or_counted(stated: Usage, parts: Iterable[Usage]) -> Usage:
    """A transcript's own total comes first. One that gives only a cost takes its tokens from the parts."""
    if stated.tokens:
        return stated
    counted = total(parts)
    return counted if stated.cost is None else counted.model_copy(update={"cost": stated.cost})


def total(usages: Iterable[Usage]) -> Usage:
    return sum(usages, Usage())
