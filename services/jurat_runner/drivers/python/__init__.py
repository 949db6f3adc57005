"""Calling a Python function. What is in `worker` runs in the user's interpreter, and the rest in the runner."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from jurat_domain.agents.python import PythonAgent
from jurat_formats.transcripts import read_value
from jurat_formats.transcripts.reading import transcript_of
from jurat_runner.attempt import Attempt
from jurat_runner.drivers.python.channel import Channel, Reply, imported
from jurat_runner.drivers.python.warm import WarmProcesses
from jurat_runner.streams import read_aside


async def drive(agent: PythonAgent, attempt: Attempt) -> None:
    """One process holds all the turns of a conversation."""
    async with _process(agent, attempt) as (channel, parameters):
        opening = None
        async for text in attempt.turns(with_context="context" not in parameters):
            opening, messages = opening or text, attempt.dialogue()
            messages[0]["content"] = opening
            channel.send({"prompt": text, "messages": messages, "context": attempt.context})
            reply = await channel.receive()
            await read_aside(attempt, partial(_record, reply, attempt), channel.last_size)


@asynccontextmanager
async def _process(agent: PythonAgent, attempt: Attempt) -> AsyncIterator[tuple[Channel, list[str]]]:
    # Children of one process could not be hidden from each other.
    if attempt.shared.settings.programs == "unconfined":
        async with attempt.shared.kept(WarmProcesses).lease(agent, attempt) as warm:
            if warm.module.forkable:
                async with warm.fork(attempt) as channel:
                    yield channel, warm.module.parameters
                return
    async with imported(agent, attempt) as (channel, module):
        yield channel, module.parameters


def _record(reply: Reply, attempt: Attempt) -> None:
    attempt.add(transcript_of(read_value(reply.returned)))
