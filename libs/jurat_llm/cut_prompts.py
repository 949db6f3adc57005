"""Notices that a server has cut a prompt without saying so, as Ollama does.

An estimate of tokens can only raise the suspicion. To settle it, Jurat sends the prompt again with some padding in
front: a server that reads it all counts more tokens than before, and one that cuts it does not.
"""

from dataclasses import replace
from math import log2

from cachetools import TTLCache

from jurat_llm.call import Call, Message
from jurat_llm.tokens import estimate_tokens
from jurat_llm.windows import REMEMBERED_SECONDS

_PADDING = "Ignore this line. " * 40 + "\n"
_LEAST_PADDING_TOKENS = 40
_LEAST_WINDOW = 1020
_LOWEST_USUAL_SHARE = 0.6
"""A whole prompt seldom has fewer tokens than this share of its estimate."""
_HIGHEST_USUAL_SHARE = 1.4


class CutPrompts:
    def __init__(self) -> None:
        self._longest_whole: TTLCache[tuple[str, int | None], int] = TTLCache(1000, REMEMBERED_SECONDS)

    def suspects(self, call: Call, counted: int) -> bool:
        """Say whether a server that counted this many input tokens may have read only a part."""
        if 0 < counted < call.last_input_tokens:  # Ollama drops a conversation's oldest messages.
            return True
        num_ctx = call.parameters.get("num_ctx")
        least_window = min(_LEAST_WINDOW, num_ctx // 2 - 4) if num_ctx else _LEAST_WINDOW
        if counted < max(least_window, 1):
            return False
        estimate = _estimate(call.messages)
        if _looks_like_a_window(counted) and counted < _HIGHEST_USUAL_SHARE * estimate:
            return True
        if num_ctx and estimate > num_ctx:
            return True
        if call.last_input_tokens and _grew_too_little(call, counted):
            return True
        return counted < _LOWEST_USUAL_SHARE * estimate and estimate > self._longest_whole.get(_key(call), 0)

    def was_whole(self, call: Call, counted: int, counted_with_padding: int) -> bool:
        if counted_with_padding < counted + _LEAST_PADDING_TOKENS:
            return False
        self._longest_whole[_key(call)] = max(_estimate(call.messages), self._longest_whole.get(_key(call), 0))
        return True


def padded(call: Call) -> Call:
    """Put the padding at the start of the first user message, which a server cuts first."""
    messages = list(call.messages)
    first = next(position for position, message in enumerate(messages) if message["role"] == "user")
    content = messages[first]["content"]
    longer = _PADDING + content if isinstance(content, str) else [{"type": "text", "text": _PADDING}, *content]
    messages[first] = messages[first] | {"content": longer}
    return replace(call, messages=messages)


def _key(call: Call) -> tuple[str, int | None]:
    return call.model, call.parameters.get("num_ctx")


def _looks_like_a_window(counted: int) -> bool:
    """A cut prompt fills the window, or half of it, give or take the few tokens that Ollama keeps of its start."""
    nearest_power_of_two = 2 ** round(log2(counted))
    return abs(counted - nearest_power_of_two) <= 4 or counted % 500 == 0 or counted % 512 == 0


def _grew_too_little(call: Call, counted: int) -> bool:
    """Say whether the count grew by less than the messages added since the previous call can explain."""
    replies = [position for position, message in enumerate(call.messages) if message["role"] == "assistant"]
    added = _estimate(call.messages[replies[-1] :]) if replies else 0
    return counted - call.last_input_tokens < _LOWEST_USUAL_SHARE * added - _LEAST_PADDING_TOKENS


def _estimate(messages: list[Message]) -> int:
    texts = []
    for message in messages:
        content = message.get("content") or ""
        texts += [content] if isinstance(content, str) else [part["text"] for part in content]
        texts += [request["function"]["arguments"] for request in message.get("tool_calls", [])]
    return sum(map(estimate_tokens, texts))
