"""Imports LiteLLM as soon as an execution is launched, to spare the first run a wait of seconds."""

from contextlib import aclosing, suppress

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_domain.agents.model import ModelAgent
from jurat_domain.events import ExecutionLaunched
from jurat_llm.call import FatalProviderError
from jurat_llm.models import Models


async def preload_models(log: Log, models: Models) -> None:
    launch = await _next_launch(log)
    with suppress(FatalProviderError):  # A run will report it.
        for agent in launch.plan.agents:
            if isinstance(agent.definition, ModelAgent):
                await models.check(agent.definition.model)


async def _next_launch(log: Log) -> ExecutionLaunched:
    launches = subjects.in_all_projects(subjects.patterns(ExecutionLaunched))
    async with aclosing(log.follow(launches, after=await log.head())) as batches:
        events = (stored.event async for batch, _ in batches for stored in batch)
        return await anext(event async for event in events if isinstance(event, ExecutionLaunched))
