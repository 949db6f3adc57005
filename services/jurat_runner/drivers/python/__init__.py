"""Calls a Python function, in one process for all turns. Only `worker` runs in the user's interpreter."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from jurat_domain.agents.python import PythonAgent
from jurat_runner.attempt import Attempt
from jurat_runner.drivers.python.channel import Channel, imported
from jurat_runner.drivers.python.warm import WarmProcesses
from jurat_runner.streams import add_parsed


async def drive(agent: PythonAgent, attempt: Attempt) -> None:
    async with _process(agent, attempt) as (channel, parameters):
        first_prompt = None
        async for text in attempt.turns(with_context="context" not in parameters):
            first_prompt = first_prompt or text
            messages = attempt.chat_messages()
            messages[0]["content"] = first_prompt
            channel.send({"prompt": text, "messages": messages, "context": attempt.context})
            reply = await channel.receive()
            await add_parsed(attempt, partial(reply.priced_transcript, attempt.shared.models), channel.last_reply_size)


@asynccontextmanager
async def _process(agent: PythonAgent, attempt: Attempt) -> AsyncIterator[tuple[Channel, list[str]]]:
    # Fork only when unconfined: forks of one process cannot be sandboxed from each other.
    if attempt.shared.settings.programs == "unconfined":
        async with attempt.shared.singleton(WarmProcesses).lease(agent, attempt) as warm:
            if warm.module.forkable:
                async with warm.fork(attempt) as channel:
                    yield channel, warm.module.parameters
                return
    async with imported(agent, attempt) as (channel, module):
        yield channel, module.parameters
