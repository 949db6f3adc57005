"""Runs a command once per turn, in the same folder. The file at $JURAT_HISTORY holds the earlier messages."""

import json
from functools import partial

from jurat_domain.agents.command import CommandAgent
from jurat_formats.transcripts import read_output
from jurat_runner.attempt import Attempt
from jurat_runner.programs import resolved, running
from jurat_runner.streams import add_parsed


async def drive(agent: CommandAgent, attempt: Attempt) -> None:
    command = resolved(agent.command, attempt)
    history = attempt.scratch / "history.json"
    system = [{"role": "system", "content": attempt.context}] if attempt.context else []
    async for text in attempt.turns(with_context=True):
        output = bytearray()
        history.unlink(missing_ok=True)  # Do not write through a symlink that the agent left here.
        earlier = attempt.chat_messages()[:-1]
        history.write_text(json.dumps(system + earlier if earlier else []))
        try:
            async with running(attempt, agent, command, {"JURAT_HISTORY": str(history)}) as program:
                code = await program.communicate(text.encode(), output)
        finally:
            await add_parsed(attempt, partial(read_output, output.decode(errors="replace")), len(output))
        if code:
            raise program.failure(code)
