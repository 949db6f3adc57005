"""Remembers which of Jurat's own request parameters each model takes."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from cachetools import TTLCache

from jurat_llm.model_list import is_openai_reasoner, list_entry

REMEMBERED_SECONDS = 3600
REPLY_TOKENS = 512
REASONING_TOKENS = 4096


@dataclass(frozen=True, slots=True)
class Dialect:
    response_format: Literal["json_schema", "json_object"] | None = "json_schema"
    takes_temperature: bool = True
    takes_output_limit: bool = True
    most_reply_tokens: int | None = None
    reasons: bool = False
    """Whether the model thinks before it answers, which uses up its output limit."""

    @property
    def reply_tokens(self) -> int:
        """The output limit of a first try."""
        return REASONING_TOKENS if self.reasons else REPLY_TOKENS

    def after_refusal(self, parameter: str | None, own: dict[str, Any]) -> Self | None:
        """Return a dialect that avoids a refusal, or None if it is not about one of Jurat's `own` parameters.

        If the provider named no parameter, fall back on the format first, and on the temperature last.
        """
        if parameter in ("response_format", None) and "response_format" in own:
            return replace(self, response_format="json_object" if self.response_format == "json_schema" else None)
        if parameter in ("temperature", None) and "temperature" in own:
            return replace(self, takes_temperature=False)
        if parameter in ("max_tokens", "max_completion_tokens") and "max_tokens" in own:
            if own["max_tokens"] > REPLY_TOKENS:
                return replace(self, most_reply_tokens=own["max_tokens"] // 2)
            return replace(self, takes_output_limit=False, most_reply_tokens=None)
        return None


class Dialects:
    """Keeps a dialect for each model and reasoning effort, since the effort decides what else a model takes."""

    def __init__(self) -> None:
        self._known: TTLCache[tuple[str, str], Dialect] = TTLCache(1000, REMEMBERED_SECONDS)

    def of(self, model: str, effort: object) -> Dialect:
        return self._known.get((model, str(effort))) or _listed(model, effort)

    def remember(self, model: str, effort: object, dialect: Dialect) -> None:
        self._known[model, str(effort)] = dialect


def _listed(model: str, effort: object) -> Dialect:
    """Start from LiteLLM's list. Always try a schema: the list is wrong about that for DeepSeek, among others."""
    entry = list_entry(model)
    thinks = (effort or entry.get("default_reasoning_effort")) != "none"
    fixed_temperature = entry.get("supports_sampling_params") is False or (thinks and is_openai_reasoner(model))
    return Dialect(
        takes_temperature=not fixed_temperature,
        most_reply_tokens=entry.get("max_output_tokens"),
        reasons=thinks and bool(effort or entry.get("supports_reasoning") or is_openai_reasoner(model)),
    )
