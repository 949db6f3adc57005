"""Knows how long a prompt may be: from a setting, from the model list, and from a provider's refusals."""

import re
from dataclasses import dataclass

from cachetools import TTLCache

from jurat_llm import ollama
from jurat_llm.call import TooLong
from jurat_llm.model_list import list_entry

REMEMBERED_SECONDS = 600
"""An operator may restart a server with a larger window."""
_OLLAMA_SECONDS = 60
_MARGIN = 0.95

_WINDOW = re.compile(
    r"(?:maximum context length (?:is|of)|maximum (?:model|prompt) length (?:is|of)|context (?:size|window) (?:is|of)"
    r"|context length (?:is|of) only|configured limit of|tokens allowed|context size|n_ctx\W+"
    r"|\d (?:tokens )?>)[ (]*(\d[\d,]*)"
    r"|(\d[\d,]*) maximum context length",
    re.IGNORECASE,
)
_COUNTED = re.compile(
    r"(\d[\d,]*) (?:in the messages|in your prompt|of text input|input tokens|tokens >|\+ \d+ >)"
    r"|(?:resulted in|input token count|n_prompt_tokens\W+|request contains|prompt contains|request \()[ (]*(\d[\d,]*)",
    re.IGNORECASE,
)


def numbers_in_refusal(message: str) -> tuple[int | None, int | None]:
    """Return the window and the prompt's tokens, as far as a provider's refusal gives them."""
    return _number(_WINDOW, message), _number(_COUNTED, message)


def _number(pattern: re.Pattern[str], message: str) -> int | None:
    found = pattern.search(message)
    return int((found[1] or found[2]).replace(",", "")) if found else None


@dataclass(frozen=True, slots=True)
class Limit:
    """The length that a model has shown that it takes, in estimated tokens."""

    window: int | None = None
    """Prompt and reply together."""
    prompt: int | None = None

    def __and__(self, other: "Limit") -> "Limit":
        return Limit(least(self.window, other.window), least(self.prompt, other.prompt))


def least(*counts: int | None) -> int | None:
    return min((count for count in counts if count is not None), default=None)


def window_in_estimated_tokens(error: TooLong, estimate: int) -> int | None:
    """Convert the window that a refusal names. It shrinks if the provider counted more tokens than estimated."""
    if not error.window:
        return None
    if error.counted and error.counted > estimate:
        return int(error.window * _MARGIN * estimate / error.counted)
    return error.window


class Windows:
    """Keeps the lowest limit seen for each model. The same model with another `num_ctx` has its own."""

    def __init__(self) -> None:
        self._learned: TTLCache[tuple[str, int | None], Limit] = TTLCache(1000, REMEMBERED_SECONDS)
        self._of_ollama: TTLCache[str, int] = TTLCache(1000, _OLLAMA_SECONDS)

    async def limit(self, model: str, window: int | None, num_ctx: int | None) -> Limit:
        """Return the window that is set, or else the usual one, lowered by what has been learned."""
        known = least(window, num_ctx) or await self._usual_window(model)
        return Limit(known) & self._learned.get((model, num_ctx), Limit())

    def lower(self, model: str, num_ctx: int | None, limit: Limit) -> None:
        self._learned[model, num_ctx] = self._learned.get((model, num_ctx), Limit()) & limit

    async def _usual_window(self, model: str) -> int | None:
        if not ollama.serves(model):
            return list_entry(model).get("max_input_tokens")
        if (window := self._of_ollama.get(model)) is None:
            window = await ollama.loaded_window(model)
        if window:
            self._of_ollama.setdefault(model, window)
        return window or ollama.DEFAULT_WINDOW
