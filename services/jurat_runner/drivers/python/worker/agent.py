"""Gives each turn to an agent's function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from .calling import Handler, call
from .shapes import TurnResults

_OPTIONAL = ("messages", "context")


def agent_handler(function: Callable[..., Any], name: str) -> Handler:
    signature = inspect.signature(function)
    wanted = [parameter for parameter in _OPTIONAL if parameter in signature.parameters]
    first = next(iter(signature.parameters), None)
    results = TurnResults()

    def arguments(turn: dict[str, Any]) -> inspect.BoundArguments:
        return signature.bind(*([] if first in wanted else [turn["prompt"]]), **{key: turn[key] for key in wanted})

    def handle(turn: dict[str, Any]) -> dict[str, Any]:
        bound = arguments(turn)
        return {"returned": results.to_json(call(function, *bound.args, **bound.kwargs))}

    try:
        arguments(dict.fromkeys(("prompt", *_OPTIONAL)))
    except TypeError:
        raise TypeError(f"{name}{signature} must take the prompt, and may take messages and context") from None
    return handle
