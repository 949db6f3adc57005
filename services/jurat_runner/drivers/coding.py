import asyncio
from typing import Any

from jurat_domain.agents.coding import CodingAgent
from jurat_domain.record import Transcript
from jurat_formats.transcripts import read_output
from jurat_formats.transcripts.values import values_in
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers import coding_claude, coding_codex
from jurat_runner.drivers.coding_faults import blame
from jurat_runner.drivers.coding_servers import servers_of
from jurat_runner.programs import resolved, running


async def drive(agent: CodingAgent, attempt: Attempt) -> None:
    """The program runs once a turn. Later turns resume the first one's session."""
    preset = coding_claude if agent.kind == "claude-code" else coding_codex
    home, temporary, secrets = attempt.scratch / agent.kind, attempt.scratch / "tmp", attempt.bench.secrets
    home.mkdir(mode=0o700)
    temporary.mkdir(exist_ok=True)
    key = preset.KEY if agent.api_key is None else agent.api_key
    sandboxed = attempt.bench.settings.programs == "sandboxed"
    arguments, env = preset.prepare(agent, home, secrets.fill(key).strip(), servers_of(agent, attempt), sandboxed)
    env |= {"HOME": str(home), "TMPDIR": str(temporary)}
    command = [*(resolved(agent.program, attempt) if agent.program else [preset.PROGRAM]), *arguments]
    command += [f"--model={agent.model}"] if agent.model else []
    command += resolved(agent.arguments, attempt)
    settings, resuming = f"the model and {key or 'api_key'}", list[str]()

    async for text in attempt.turns(with_context=True):
        output = bytearray()
        try:
            async with running(attempt, agent.with_servers(), command + resuming, env) as program:
                code = await program.to_end(text.encode(), output)
        except asyncio.CancelledError:
            # Time that ran out while it waited for its provider is not its own fault.
            if attempt.deadline.expired() and (report := preset.trouble(([{}, *_events(output)])[-1])):
                raise blame(report, settings) from None
            raise
        finally:
            transcript = read_output(printed := output.decode(errors="replace"))
            # Output with no step in it is read as an answer, but here it is only the program's own chatter.
            if [step.text for step in transcript.record] != [printed.strip()]:
                attempt.add(Transcript(record=transcript.record))
            attempt.usage = preset.used(attempt.usage, transcript.usage)
        if not (events := _events(output)) and code > 0:
            raise Ended("error", f"{agent.kind} did not start: {program.failure(code)}")
        if lost := [name for event in events for name in coding_claude.lost_servers(event)]:
            raise Ended("error", f"the MCP server {lost[0]} did not start or cannot be reached")
        ending = next(filter(preset.ends_turn, reversed(events)), None)
        if report := preset.trouble(ending or [{}, *events][-1]):
            raise blame(report, settings)
        if code:
            raise program.failure(code)
        if not ending:
            raise Ended("failed", "the program exited before the end of its turn")
        resuming = next((preset.resume(str(e[preset.SESSION])) for e in events if preset.SESSION in e), resuming)


def _events(output: bytearray) -> list[dict[str, Any]]:
    found = values_in(output.decode(errors="replace"))
    return [one.value for one in found if one.whole and isinstance(one.value, dict)]
