"""A driver runs one kind of agent: for each of the attempt's turns, it adds what the agent does to the record.

It writes as it goes, so a stopped run keeps what it had. It lies in the module or package that has the name of
its definition's module.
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
