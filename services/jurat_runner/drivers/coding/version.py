"""Checks that the program is the release that the agent's version pins."""

import asyncio

from jurat_domain.agents.coding import VERSION_SECONDS, CodingAgent, version_in
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.programs import running


async def require_pinned_version(agent: CodingAgent, attempt: Attempt, program: list[str], env: dict[str, str]) -> None:
    """Ask at each attempt, since the program may be upgraded in the middle of an execution."""
    if not agent.program_version:
        return
    name, output = agent.default_program, bytearray()
    with attempt.clock_stopped():
        async with running(attempt, agent, [*program, "--version"], env) as asked:
            try:
                async with asyncio.timeout(VERSION_SECONDS):
                    code = await asked.communicate(b"", output)
            except TimeoutError:
                raise Ended("error", f"{name} did not state its version within {VERSION_SECONDS} seconds") from None
    if code:
        raise Ended("error", f"{name} did not start: {asked.failure(code)}")
    if (found := version_in(bytes(output))) != agent.program_version:
        cause = f"{name} is version {found or 'unknown'} where it runs, but {agent.program_version} is pinned"
        remedy = "Apply the project again. If it runs on another machine or in an image, set `program_version`"
        raise Ended("error", f"{cause}. {remedy}", final=True)
