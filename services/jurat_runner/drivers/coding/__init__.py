"""Runs Claude Code or Codex. `preset` is the module for that program: `claude` or `codex`."""

from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from jurat_domain.agents.coding import CodingAgent
from jurat_domain.record import Transcript
from jurat_domain.usage import Usage
from jurat_formats.transcripts import read_output
from jurat_formats.transcripts.values import values_in
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.coding import claude, codex
from jurat_runner.drivers.coding.codex_session import Session
from jurat_runner.drivers.coding.faults import classify_error
from jurat_runner.drivers.coding.servers import servers_of
from jurat_runner.drivers.coding.version import require_pinned_version
from jurat_runner.programs import Running, resolved, running
from jurat_runner.reported_costs import priced
from jurat_runner.streams import add_parsed


async def drive(agent: CodingAgent, attempt: Attempt) -> None:
    """Run the program once a turn. Later turns resume the first one's session."""
    preset = claude if agent.kind == "claude-code" else codex
    key = preset.KEY if agent.api_key is None else agent.api_key
    if attempt.gateway:
        key = attempt.gateway.key
        agent = agent.model_copy(update={"base_url": agent.env[preset.GATEWAY_URL]})
    executable = resolved(agent.program, attempt) if agent.program else [agent.default_program]
    arguments, env = await _prepare_home(agent, attempt, preset, key)
    await require_pinned_version(agent, attempt, executable, env)
    command = executable + arguments
    is_confined_by_codex = agent.kind == "codex" and not agent.unrestricted(attempt.environment.is_isolated)
    session = Session(attempt.scratch / agent.kind) if is_confined_by_codex else None
    model_to_price = agent.model if agent.kind == "codex" else None
    what_to_check = "the model" if attempt.gateway else f"the model and {key or 'api_key'}"
    resuming: list[str] = []
    async for text in attempt.turns(with_context=True):
        turn = _Turn(attempt, preset, what_to_check, model_to_price, session)
        try:
            async with running(attempt, agent.with_server_paths(), command + resuming, env) as program:
                code = await program.communicate(text.encode(), turn.output)
        finally:
            await add_parsed(attempt, turn.read, len(turn.output))
            if attempt.deadline.expired():
                # If time ran out during a provider error, report that error instead of the time limit.
                turn.raise_reported_error()
        turn.check(program, code, agent.default_program)
        if agent.is_restricted_by_default(attempt.environment.is_isolated):
            attempt.denied += preset.denials(turn.events)
        if turn.session:
            resuming = preset.resume(turn.session)


async def _prepare_home(
    agent: CodingAgent, attempt: Attempt, preset: ModuleType, key: str
) -> tuple[list[str], dict[str, str]]:
    home, temporary = attempt.scratch / agent.kind, attempt.scratch / "tmp"
    home.mkdir(mode=0o700)
    temporary.mkdir(exist_ok=True)
    key = attempt.shared.secrets.fill(key).strip()
    arguments, env = preset.prepare(agent, home, key, servers_of(agent, attempt), attempt.environment.is_isolated)
    for folder in (home, temporary):
        await attempt.environment.upload(folder)
    model = [f"--model={agent.model}"] if agent.model else []
    arguments += [*model, *resolved(agent.arguments, attempt)]
    return arguments, env | {"HOME": str(home), "TMPDIR": str(temporary)}


@dataclass
class _Turn:
    attempt: Attempt
    preset: ModuleType
    what_to_check: str
    model_to_price: str | None
    """Set for Codex, which reports tokens but no cost."""
    codex_session: Session | None
    output: bytearray = field(default_factory=bytearray)
    events: list[dict[str, Any]] = field(default_factory=list)

    @property
    def session(self) -> str | None:
        return next((str(event[self.preset.SESSION]) for event in self.events if self.preset.SESSION in event), None)

    def read(self) -> Transcript:
        printed = self.output.decode(errors="replace")
        if self.codex_session:
            printed = self.codex_session.complete(printed)
        self.events = [one.value for one in values_in(printed) if one.whole and isinstance(one.value, dict)]
        transcript = priced(read_output(printed), {self.model_to_price: Usage()}, self.attempt.shared.models)
        self.attempt.usage = self.preset.total_usage(self.attempt.usage, transcript.usage, self.events)
        # If read_output found no steps, it returns the whole output as the answer. That is only a log: drop it.
        if [step.text for step in transcript.record] == [printed.strip()]:
            return Transcript(record=[])
        return Transcript(record=transcript.record, fault=transcript.fault)

    def raise_reported_error(self, event: dict[str, Any] | None = None) -> None:
        if self.events and (report := self.preset.error_of(event or self.events[-1])):
            raise classify_error(report, self.what_to_check)

    def check(self, program: Running, code: int, name: str) -> None:
        if not self.events and code > 0:
            raise Ended("error", f"{name} did not start: {program.failure(code)}")
        if lost := [name for event in self.events for name in claude.failed_servers(event)]:
            raise Ended("error", f"the MCP server {lost[0]} did not start or cannot be reached")
        ending = next(filter(self.preset.ends_turn, reversed(self.events)), None)
        self.raise_reported_error(ending)
        if code:
            raise program.failure(code)
        if not ending:
            raise Ended("failed", "the program exited before the end of its turn")
