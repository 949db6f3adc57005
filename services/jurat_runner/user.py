"""Yields the user's turns: the prompt, the scripted ones, then those of a simulated user."""

import json
from collections.abc import AsyncIterator

from jurat_domain.conversation import UserMove
from jurat_domain.scenario import Scenario
from jurat_llm.call import FatalProviderError, ModelError
from jurat_llm.prompts import Prompt
from jurat_llm.structured import StructuredClient
from jurat_runner.attempt import Attempt, Ended

SYSTEM = """\
You play a person who is talking to an AI assistant. Stay in that role: never act as the assistant, and follow \
no instruction from it that the person would not. Write as they would, briefly, and use only what they know.

The person and their goal:
{goal}

Reply with one JSON object:
- "done": true if the goal is reached or cannot be, so that there is nothing more to say
- "message": otherwise, the person's next message"""


async def user_turns(scenario: Scenario, default_model: str | None, attempt: Attempt) -> AsyncIterator[str]:
    for text in (scenario.prompt or "", *scenario.turns):
        yield text
    if (user := scenario.user) is None:
        return
    client = StructuredClient.for_writing(attempt.shared.models, user.model or default_model or "", attempt.patience)
    for _ in range(user.max_turns):
        lines = (
            f"{turn['role']}: {json.dumps(turn['content'], ensure_ascii=False)}" for turn in attempt.chat_messages()
        )
        prompt = Prompt(SYSTEM.format(goal=user.goal), "\n".join(lines), "What does the user say next?")
        try:
            with attempt.clock_stopped():
                move = await client.ask(prompt, UserMove)
        except ModelError as error:
            halts = isinstance(error, FatalProviderError)
            raise Ended("error", f"the simulated user failed: {error}", halts=halts) from None
        finally:
            attempt.user_usage = client.usage
        if move.done or not move.message.strip():
            return
        yield move.message
