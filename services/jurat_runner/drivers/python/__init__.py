"""Calls a Python function, in one process for all turns. Only `worker` runs in the user's interpreter."""

from functools import partial

from jurat_domain.agents.python import PythonAgent
from jurat_runner.attempt import Attempt
from jurat_runner.drivers.python.channel import Function
from jurat_runner.drivers.python.warm import process_of
from jurat_runner.streams import add_parsed


async def drive(agent: PythonAgent, attempt: Attempt) -> None:
    function = Function(
        role="agent",
        name=agent.function,
        python=agent.python,
        lists_sources=agent.sources is not None,
        env=agent.env,
        network=agent.network,
        readable=agent.readable,
    )
    async with process_of(function, attempt) as (channel, parameters):
        first_prompt = None
        async for text in attempt.turns(with_context="context" not in parameters):
            first_prompt = first_prompt or text
            messages = attempt.chat_messages()
            messages[0]["content"] = first_prompt
            channel.send({"prompt": text, "messages": messages, "context": attempt.context})
            reply = await channel.receive()
            await add_parsed(attempt, partial(reply.priced_transcript, attempt.shared.models), channel.last_reply_size)
