"""A driver runs one kind of agent: for each of the attempt's turns, it adds what the agent does to the record.

Drivers record as they go, so a stopped run keeps its steps. An agent defined in `jurat_domain.agents.http` is run
by `drive` in `drivers.http`, and so on.
"""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module

from jurat_domain.agents import Agent
from jurat_runner.attempt import Attempt

Driver = Callable[[Agent, Attempt], Awaitable[None]]

_loaded: dict[type[Agent], Driver] = {}


async def driver_of(agent: Agent) -> Driver:
    """Import a driver on first use, since some protocols' libraries take a second to load."""
    if (kind := type(agent)) not in _loaded:
        module = f"{__name__}.{kind.__module__.rpartition('.')[2]}"
        _loaded[kind] = (await asyncio.to_thread(import_module, module)).drive
    return _loaded[kind]
