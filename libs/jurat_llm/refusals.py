"""Decides what a provider's error means: wait and retry, give up on this request, or halt.

The patterns serve both transports, as the direct one cannot use LiteLLM's classes of errors.
"""

import re
from collections.abc import Iterable

from jurat_domain.provider_limits import ACCOUNT_SPENT, INPUT_FLAGGED, OVER_TOKEN_RATE
from jurat_domain.text import shorten
from jurat_llm import ollama
from jurat_llm.call import (
    BadRequest,
    Call,
    FatalProviderError,
    ModelError,
    ParameterRefused,
    RequestFailed,
    RequestRefused,
    TooLong,
    WindowTooSmall,
)
from jurat_llm.windows import numbers_in_refusal

MAX_QUOTED = 1000

_ECHO = re.compile(r'"(?:failed_generation|input)":\s*"(?:\\.|[^"\\])*"')
_WRONG_KEY = re.compile(r"API.key.(not.valid|invalid|expired)|invalid.api.key", re.IGNORECASE)
_NO_LOGIN = re.compile(r"unable to locate credentials|default credentials were not found", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|invalid model|not a valid model|unknown model|model not exist|model identifier is invalid"
    r"|on-demand throughput|model_decommissioned",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) is too long|above_max_length|request.too.large"
    r"|maximum number of tokens allowed|maximum (model|prompt) length|input tokens exceed|too many input tokens"
    r"|`max_new_tokens` must be|reduce the length of the messages",
    re.IGNORECASE,
)
_REFUSING = re.compile(
    r"unsupported|(not|n[’']t) support|only supports?|unknown|unrecognized|\binvalid\b|unavailable|deprecated"
    r"|not (permitted|allowed|enabled|available|implemented)|must be|may only|should be|cannot|too large"
    r"|exceeds|maximum allowed|requires --",
    re.IGNORECASE,
)
_BAD_GENERATION = re.compile(r"tool_use_failed|json_validate_failed")
# The other words by which providers refer to a parameter.
_ALIASES = {
    "response_format": r"json.?(schema|object|mode)|structured.outputs?|output_?(format|config)|response_?schema",
    "max_tokens": r"max_?(completion|output)?_?tokens|maximum tokens",
    "reasoning_effort": r"thinking",
    "tools": r"tool.(choice|use|calling)|function.calling",
}


def final_error(call: Call, refusal: RequestFailed, settings: str) -> ModelError | None:
    """Return the error to raise, or None if the request should be sent again. `settings` names the provider's."""
    model, status, quoted = call.model, refusal.status, shorten(refusal.message, MAX_QUOTED)
    # Leave out what the provider echoes of the conversation, which may contain any words.
    words = _ECHO.sub("", refusal.message)
    client_error = 400 <= status < 500
    if "CERTIFICATE_VERIFY_FAILED" in words and not client_error:
        advice = "install its authority on this system, or set SSL_CERT_FILE"
        return FatalProviderError(f"the certificate of {model} is not trusted: {advice}. {quoted}")
    if client_error and INPUT_FLAGGED.search(words):
        return RequestRefused(f"the moderation of {model} refused this input: {quoted}")
    if client_error and OVER_TOKEN_RATE.search(words):
        advice = "raise that limit with the provider, or lower max_tokens"
        return RequestRefused(f"the request is over the account's tokens per minute for {model}: {advice}. {quoted}")
    if status == 402 or (client_error and ACCOUNT_SPENT.search(words)):
        advice = f"top up the account of {settings}, or raise its spend limit"
        return FatalProviderError(f"the quota for {model} is spent: {advice}. {quoted}")
    if status in (401, 403) or (client_error and _WRONG_KEY.search(words)) or _NO_LOGIN.search(words):
        return FatalProviderError(f"{model} refused the key: check {settings}. {quoted}")
    if status == 404 or 300 <= status < 400 or (client_error and _UNKNOWN_MODEL.search(words)):
        return FatalProviderError(f"the model {model} is unknown: check its name, and {settings}. {quoted}")
    if refusal.too_long or status == 413 or (status not in (0, 429) and _TOO_LONG.search(words)):
        window, counted = numbers_in_refusal(words)
        if ollama.serves(model):
            return WindowTooSmall(f"the prompt is too long for {model}: {ollama.ADVICE}. {quoted}", window, counted)
        return TooLong(quoted, window, counted)
    if not client_error or status in (408, 409, 429):
        return None
    if parameter := _refused_parameter(words, call.parameters):
        return ParameterRefused(f"{model} refuses `{parameter}`: change or remove that setting. {quoted}", parameter)
    return BadRequest(f"{model} refused the request: {quoted}")


def _refused_parameter(words: str, sent: Iterable[str]) -> str | None:
    """Return the sent parameter that a refusal names first."""
    if not _REFUSING.search(words) or _BAD_GENERATION.search(words):
        return None
    positions = {}
    for name in sent:
        spellings = f"{name}|{_ALIASES.get(name, name)}"
        if found := re.search(rf"\b({spellings})\b", words, re.IGNORECASE):
            positions[name] = found.start()
    return min(positions, key=lambda name: positions[name], default=None)
