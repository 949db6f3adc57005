"""Runs an A2A agent, if the optional SDK is installed."""

import asyncio
from importlib import import_module

from jurat_domain.agents.a2a import A2aAgent
from jurat_runner.attempt import Attempt, Ended


async def drive(agent: A2aAgent, attempt: Attempt) -> None:
    if not agent.card_version:
        raise Ended("error", "it has no card_version: give one, or apply it from a project file", halts=True)
    try:
        with attempt.clock_stopped():
            client = await asyncio.to_thread(import_module, "jurat_runner.drivers.a2a.client")
    except ModuleNotFoundError:
        raise Ended("error", "it needs the A2A SDK where the runner runs: install jurat[a2a]", halts=True) from None
    await client.converse(agent, attempt)
