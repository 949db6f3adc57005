"""Prices the tokens that an agent reports, by the models that its output names."""

from collections import defaultdict
from typing import Any

from jurat_domain.record import Transcript
from jurat_domain.usage import Usage
from jurat_formats.transcripts.tokens import usage_of
from jurat_llm.models import Models

_MODEL_KEYS = ("model", "model_name", "modelVersion", "model_version")
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata")
# What the agent or its tools wrote, where `model` may mean anything.
_CONTENT_KEYS = {"args", "arguments", "artifact", "content", "input", "output", "parts", "structured_response"}

UsageByModel = dict[str | None, Usage]
"""Has every model that the output names, even with no tokens. None stands for tokens that name no model."""


def usage_by_model(output: Any) -> UsageByModel:
    """Call this before parsing, which takes the usage out of `output`."""
    found: UsageByModel = defaultdict(Usage)
    unvisited: list[tuple[Any, str | None]] = [(output, None)]
    while unvisited:
        value, model = unvisited.pop()
        if isinstance(value, list):
            unvisited += [(item, model) for item in value]
        elif isinstance(value, dict):
            model = _model_in(value) or _model_in(value.get("response_metadata")) or model
            counts = next((value[key] for key in _USAGE_KEYS if value.get(key)), None)
            if model or counts:
                found[model] += usage_of(counts)
            skipped = {"response_metadata", *_USAGE_KEYS, *_CONTENT_KEYS}
            unvisited += [(item, model) for key, item in value.items() if key not in skipped]
    return found


def _model_in(entry: object) -> str | None:
    if not isinstance(entry, dict):
        return None
    return next((entry[key] for key in _MODEL_KEYS if isinstance(entry.get(key), str)), None)


def priced(transcript: Transcript, by_model: UsageByModel, models: Models) -> Transcript:
    """Give the tokens a cost if they have none, and it is known for all of them which model used them."""
    total = transcript.usage
    if not total.unpriced:
        return transcript
    named = {model: usage for model, usage in by_model.items() if model}
    if len(named) == 1:
        named = dict.fromkeys(named, total)
    if sum(usage.tokens for usage in named.values()) != total.tokens:
        return transcript
    cost = 0.0
    for model, usage in named.items():
        if not usage.tokens:
            continue
        if (price := models.price_of_reported(model)) is None:
            return transcript
        cost += price.of(usage)
    return transcript.model_copy(update={"usage": total.model_copy(update={"cost": cost})})
