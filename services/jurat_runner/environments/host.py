"""Runs programs on the runner's machine, as the runner's user."""

import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from jurat_domain.program import Program
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.environments.base import Environment, Started
from jurat_runner.processes import inherited, started


class Host(Environment):
    is_isolated = False
    shares_files = True

    def variables(self) -> Mapping[str, str]:
        return inherited()

    @asynccontextmanager
    async def start(
        self, attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str]
    ) -> AsyncIterator[Started]:
        if attempt.shared.settings.programs == "off":
            raise Ended("error", "this runner starts no programs: its operator can set JURAT_PROGRAMS", halts=True)
        async with started(attempt.shared.reaper, command, attempt.working_folder, env) as process:
            yield Started(process)

    async def has_program(self, name: str) -> bool:
        return shutil.which(name) is not None

    async def upload(self, path: Path) -> Path:
        return path

    async def download(self, path: Path) -> None:
        """Do nothing: the programs work on the runner's own files."""
