"""Classifies an exception. Matches providers' exceptions by name, as their libraries may not be installed."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from pathlib import Path

_PROVIDERS = {"openai", "anthropic", "litellm", "pydantic_ai", "google", "groq", "mistralai", "cohere", "ollama"}
_OUTAGES = {"APIConnectionError", "APITimeoutError", "RateLimitError", "ThrottlingException", "ModelTimeoutException"}
_EX_TEMPFAIL = 75
# The worker runs in the user's interpreter, so it cannot import jurat_domain.provider_limits.
_NEEDS_A_PERSON = (
    *("insufficient_quota", "model_not_found", "credit balance is too low"),
    *("api usage limits", "spend_limit_reached"),
)
_REFUSES_ONE_REQUEST = (
    *("input was flagged", "prompt was flagged", "content management policy", "content_policy_violation"),
    "tokens per min",
)


def fault_of(error: BaseException) -> str:
    """Return `setup` if a person must act, `provider` for a temporary error, and otherwise `agent`."""
    faults = {_fault(cause) for cause in _causes(error, set())}
    return next((fault for fault in ("setup", "provider") if fault in faults), "agent")


def described(error: BaseException) -> str:
    """Format the traceback without the worker's frames."""
    trace = traceback.format_exception(type(error), error, error.__traceback__)
    theirs = [part for part in trace if str(Path(__file__).parent) not in part and "<frozen importlib" not in part]
    return f"{type(error).__name__}: {error}".partition("\n")[0] + "\n" + "".join(theirs)


def _causes(error: object, seen: set[int]) -> Iterator[BaseException]:
    if isinstance(error, BaseException) and id(error) not in seen:
        seen.add(id(error))
        yield error
        context = None if error.__suppress_context__ else error.__context__
        grouped = getattr(error, "exceptions", None)
        for cause in (error.__cause__, context, *(grouped if isinstance(grouped, tuple) else ())):
            yield from _causes(cause, seen)


def _fault(error: BaseException) -> str:
    kinds = type(error).__mro__
    numbers = (getattr(o, n, None) for o in (error, getattr(error, "response", None)) for n in ("status_code", "code"))
    status = next((number for number in numbers if isinstance(number, int)), 0)
    if isinstance(error, SystemExit):
        return "provider" if status == _EX_TEMPFAIL else "agent"
    if any(kind.__module__.partition(".")[0] in _PROVIDERS for kind in kinds):
        words = str(error).lower()
        if any(sign in words for sign in _REFUSES_ONE_REQUEST):
            return "provider"
        if status in (401, 402, 403) or (not status and "api_key" in words):
            return "setup"
        if any(sign in words for sign in _NEEDS_A_PERSON):
            return "setup"
        if status == 408 or status >= 500:
            return "provider"
    return "provider" if status in (429, 502, 503, 504, 529) or _OUTAGES & {k.__name__ for k in kinds} else "agent"
