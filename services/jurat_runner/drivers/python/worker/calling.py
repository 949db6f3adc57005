"""Calls the user's function, which may be async."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

Handler = Callable[[dict[str, Any]], dict[str, Any]]
"""Answers one request of the runner's."""


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return _loop().run_until_complete(result) if inspect.isawaitable(result) else result


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Keep one loop for all calls, since a client's connections belong to the loop that opened them."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop
