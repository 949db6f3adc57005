"""Confining a program."""

from collections.abc import Sequence

from jurat_domain.program import Program
from jurat_runner.attempt import Attempt, Ended


async def confined(attempt: Attempt, program: Program, command: Sequence[str], env: dict[str, str]) -> Sequence[str]:
    """The command that runs this one as the operator allows."""
    if attempt.bench.settings.programs == "off":
        raise Ended("error", "this runner starts no programs: its operator can set JURAT_PROGRAMS", halts=True)
    return command
