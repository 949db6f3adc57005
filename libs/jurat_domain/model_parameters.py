"""The parameters that a model agent or a judge may send with its requests."""

from collections.abc import Sequence

from jurat_domain.base import JsonObject

# Allow only these: a definition must not override the operator's endpoints and keys.
AGENT_PARAMETERS = (
    "frequency_penalty",
    "max_completion_tokens",
    "max_tokens",
    "num_ctx",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "seed",
    "stop",
    "temperature",
    "top_p",
)
JUDGE_PARAMETERS = tuple(name for name in AGENT_PARAMETERS if name != "response_format")
"""Jurat sets the format of a judge's reply itself."""

_NOT_NUMBERS = {"reasoning_effort", "response_format", "stop"}


def check_parameters(parameters: JsonObject, allowed: Sequence[str]) -> JsonObject:
    """Raise ValueError for a parameter that is not allowed, or whose value has the wrong type."""
    if unknown := parameters.keys() - allowed:
        raise ValueError(f"unknown key '{min(unknown)}'; choose from {', '.join(allowed)}")
    for name in parameters.keys() - _NOT_NUMBERS:
        if type(parameters[name]) not in (int, float):
            raise ValueError(f"{name} should be a number")
    require_token_count(parameters, "num_ctx")
    return parameters


def require_token_count(parameters: JsonObject, name: str) -> None:
    count = parameters.get(name, 1)
    if not isinstance(count, int) or count < 1:
        raise ValueError(f"{name} should be a whole number above 0")
