"""Reads token usage and cost under the names that the formats give them."""

from collections.abc import Iterable
from typing import Any

from jurat_domain.usage import Usage
from jurat_formats.transcripts.fields import Entry, first, mapping, mappings, take

_MAX_AMOUNT = 1e12
_PROMPT = (
    *("prompt_tokens", "promptTokens", "total_prompt_tokens", "tokens_sent"),
    *("promptTokenCount", "prompt_token_count"),
)
_OUTPUT = (
    *("output_tokens", "outputTokens", "completion_tokens", "completionTokens", "total_completion_tokens"),
    *("tokens_received", "candidatesTokenCount", "candidates_token_count", "output"),
)
_CACHED = (
    *("cached_tokens", "cached_input_tokens", "cachedInputTokens", "total_cached_tokens", "cache_read_tokens"),
    *("cachedContentTokenCount", "cached_content_token_count"),
)
_TOTAL = ("total_tokens", "totalTokens", "totalTokenCount", "total_token_count")
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details", "inputTokenDetails")


def amount(value: Any) -> float | None:
    if value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < _MAX_AMOUNT else None


def usage_of(value: object, cost: object = None) -> Usage:
    counts = mapping(value)
    if not counts:
        return Usage(cost=amount(cost))

    if parts := mappings(counts.get("iterations")):  # Anthropic's totals leave out compaction.
        return sum(map(usage_of, parts), Usage()).model_copy(update={"cost": amount(cost)})

    def count(*keys: str) -> int:
        stated = first(counts, *keys)
        return int(amount(stated) or 0) if stated else 0

    # Anthropic and Bedrock leave cached tokens out of the input count, so add them below.
    read = count("cache_read_input_tokens", "cacheReadInputTokens", "input_tokens_cache_read")
    written = count(
        "cache_creation_input_tokens", "cacheWriteInputTokens", "cacheCreationInputTokens", "input_tokens_cache_write"
    )
    details = mapping(first(counts, *_DETAILS))
    cached = count(*_CACHED) or int(amount(first(details, "cached_tokens", "cache_read", "cacheReadTokens")) or 0)
    sent = count(*_PROMPT) or count("input_tokens", "inputTokens", "input") + read + written
    sent += count("toolUsePromptTokenCount", "tool_use_prompt_token_count")
    received = count(*_OUTPUT) + count("thoughtsTokenCount", "thoughts_token_count")
    return Usage(
        input_tokens=sent,
        output_tokens=max(received, count(*_TOTAL) - sent),  # Some providers count reasoning only in the total.
        cached_tokens=read or cached,
        cost=_cost(counts, cost),
    )


def _cost(counts: Entry, stated: object) -> float | None:
    cost = amount(first(counts, "cost", "cost_usd", "total_cost_usd", "instance_cost") if stated is None else stated)
    if not counts.get("is_byok"):
        return cost
    # With the user's own key, OpenRouter's `cost` is only its fee, and the provider bills the rest.
    upstream = amount(mapping(counts.get("cost_details")).get("upstream_inference_cost"))
    return None if upstream is None else upstream + (cost or 0)


def take_usage(entry: Entry) -> Usage | None:
    counts = take(entry, "usage", "usage_metadata", "usageMetadata", "totalUsage")
    return usage_of(counts, take(entry, "cost")) if counts else None


def stated_or_counted(stated: Usage, parts: Iterable[Usage]) -> Usage:
    if stated.tokens:
        return stated
    counted = sum(parts, Usage())
    return counted if stated.cost is None else counted.model_copy(update={"cost": stated.cost})
