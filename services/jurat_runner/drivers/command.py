import json
from functools import partial

from jurat_domain.agents.command import CommandAgent
from jurat_formats.transcripts import read_output
from jurat_runner.attempt import Attempt
from jurat_runner.programs import resolved, running
from jurat_runner.streams import read_aside


async def drive(agent: CommandAgent, attempt: Attempt) -> None:
    """The program runs once a turn, in the same folder. A file tells it what was said before."""
    command, history = resolved(agent.command, attempt), attempt.scratch / "history.json"
    system = [{"role": "system", "content": attempt.context}] if attempt.context else []
    async for text in attempt.turns(with_context=True):
        output = bytearray()
        history.unlink(missing_ok=True)  # The last turn may have left a link in its place.
        history.write_text(json.dumps(system + earlier if (earlier := attempt.dialogue()[:-1]) else []))
        try:
            async with running(attempt, agent, command, {"JURAT_HISTORY": str(history)}) as program:
                code = await program.to_end(text.encode(), output)
        finally:
            await read_aside(attempt, partial(_record, output, attempt), len(output))
        if code:
            raise program.failure(code)


def _record(output: bytearray, attempt: Attempt) -> None:
    attempt.add(read_output(output.decode(errors="replace")))
