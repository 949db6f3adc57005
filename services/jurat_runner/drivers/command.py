"""Runs a command once per turn, in the same folder. The file at $JURAT_HISTORY holds the earlier messages."""

import json
from functools import partial

from jurat_domain.agents.command import CommandAgent
from jurat_domain.record import Transcript
from jurat_formats.transcripts import read_output
from jurat_formats.transcripts.values import values_in
from jurat_llm.models import Models
from jurat_runner.attempt import Attempt
from jurat_runner.programs import resolved, running
from jurat_runner.reported_costs import priced, usage_by_model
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
        await attempt.environment.upload(history)
        try:
            async with running(attempt, agent, command, {"JURAT_HISTORY": str(history)}) as program:
                code = await program.communicate(text.encode(), output)
        finally:
            read = partial(_read, output.decode(errors="replace"), attempt.shared.models)
            await add_parsed(attempt, read, len(output))
        if code:
            raise program.failure(code)


def _read(printed: str, models: Models) -> Transcript:
    transcript = read_output(printed)
    if not transcript.usage.unpriced:
        return transcript
    return priced(transcript, usage_by_model([found.value for found in values_in(printed)]), models)
