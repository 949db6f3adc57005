import asyncio
import json

from jurat_domain.agents.command import CommandAgent
from jurat_formats.transcripts import read_output
from jurat_runner.attempt import Attempt
from jurat_runner.programs import resolved, running


async def drive(agent: CommandAgent, attempt: Attempt) -> None:
    """The program runs once a turn, in the same folder. A file tells it what was said before."""
    history = attempt.scratch / "history.json"
    system = [{"role": "system", "content": attempt.context}] if attempt.context else []
    async for text in attempt.turns(with_context=True):
        output = bytearray()
        history.unlink(missing_ok=True)  # The last turn may have left a link in its place.
        history.write_text(json.dumps(system + earlier if (earlier := attempt.dialogue()[:-1]) else []))
        try:
            async with running(
                attempt, agent, resolved(agent.command, attempt), {"JURAT_HISTORY": str(history)}
            ) as program:
                code = await program.to_end(text.encode(), output)
        finally:
            await _record(output, attempt)
        if code:
            raise program.failure(code)


async def _record(output: bytearray, attempt: Attempt) -> None:
    """Megabytes take seconds, for which neither the runner's heartbeats wait nor the agent answers."""
    with attempt.clock_stopped():
        reading = asyncio.create_task(asyncio.to_thread(read_output, output.decode(errors="replace")))
        try:
            await asyncio.shield(reading)
        finally:
            attempt.add(await reading)  # Also when the run is stopped meanwhile.
