"""Gives an attempt the gateway if its agent asks for one. The server is slow to import, so it loads on first use."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from jurat_domain.agents import Agent
from jurat_domain.agents.gateway import GatewayUser
from jurat_runner.attempt import Attempt


@asynccontextmanager
async def gateway_for(agent: Agent, attempt: Attempt) -> AsyncIterator[Agent]:
    """Set `attempt.gateway`, and yield the agent with the gateway's variables in its `env`."""
    if not (isinstance(agent, GatewayUser) and agent.gateway):
        yield agent
        return
    from jurat_runner.gateway.session import listening

    async with listening(attempt) as gateway:
        yield agent.model_copy(update={"env": agent.env | gateway.variables(agent.env)})


def observing(agent: Agent, attempt: Attempt) -> AbstractAsyncContextManager[None]:
    if attempt.gateway is None:
        return nullcontext()
    from jurat_runner.gateway.session import observed_by

    return observed_by(attempt.gateway, agent, attempt)
