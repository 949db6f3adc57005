"""Runs custom checks. Whatever goes wrong in a check is an error, and never the agent's failure."""

import asyncio
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from jurat_domain.checks.custom import CustomCheck, Part, ProgramCheck, PythonCheck
from jurat_domain.custom_checks import CheckedRun, opinion_of
from jurat_domain.examining import undecided
from jurat_domain.plan import Plan
from jurat_domain.results import Opinion
from jurat_domain.scripts import is_code
from jurat_domain.secrets import MissingSecret
from jurat_domain.text import map_text
from jurat_domain.versions import Sources
from jurat_formats.sources import changed_file
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.checks.program import call_program
from jurat_runner.checks.python import call_function
from jurat_runner.environments.choosing import in_container, local_environment
from jurat_runner.source_copies import SourceCopies, require_seen


class Checker:
    """Runs checks on one run, in the scratch folder of `attempt`."""

    def __init__(self, attempt: Attempt, plan: Plan, run: CheckedRun, workspace_is_gone: bool = False) -> None:
        self._attempt, self._plan, self._run, self._workspace_is_gone = attempt, plan, run, workspace_is_gone

    async def opinion(self, check: CustomCheck) -> Opinion:
        """Raise WorkspaceGone if the check needs the workspace, and there is none any more."""
        try:
            opinion = await self._examine(check)
        except TimeoutError:
            opinion = undecided(f"The check did not end within its time limit of {check.time_limit:g} seconds.")
        except (Ended, MissingSecret) as fault:
            if isinstance(fault, MissingSecret) or fault.halts:
                self._attempt.broken_check = f"a check cannot run: {fault}"
            opinion = undecided(self._attempt.shared.secrets.mask(f"The check could not be made: {fault}"))
        return opinion

    async def _examine(self, check: CustomCheck) -> Opinion:
        pinned = self._plan.experiment.check_sources.get(check.code_key)
        host = await self._host(check, pinned)
        _require_pinned_code(host, pinned)
        async with in_container(host):
            await host.environment.upload(host.folder)
            # Start outside the workspace, where the agent could have left a module for the check to import.
            host.start_in = Path(host.sources.root) if host.sources else Path("/")
            returned, read = await self._call(check, host)
        _require_pinned_code(host, pinned)
        return opinion_of(map_text(returned, host.shared.secrets.mask), read, self._run)

    async def _call(self, check: CustomCheck, host: Attempt) -> tuple[JsonValue, list[Part]]:
        async with asyncio.timeout(check.time_limit) as host.deadline:
            if isinstance(check, PythonCheck):
                return await call_function(check, host, self._run, self._workspace_is_gone)
            assert isinstance(check, ProgramCheck)
            return await call_program(check, host, self._run, self._workspace_is_gone)

    async def _host(self, check: CustomCheck, pinned: Sources | None) -> Attempt:
        """Keep the check out of the agent's container. A runner that starts no programs gives it one of its own."""
        attempt, shared = self._attempt, self._attempt.shared
        sources = await shared.singleton(SourceCopies).of(shared, pinned) if pinned else None
        if sources and not sources.files and not Path(sources.root).is_dir():
            sources = None  # It needs no file of the project's, so none was sent.
        host = replace(attempt, environment=local_environment(shared), container=None, sources=sources, record=[])
        host.covered = []  # A check may lie among the hidden tests.
        host.gateway = None
        host.scratch = attempt.scratch
        if attempt.container and shared.settings.programs == "off":
            host.container = replace(attempt.container, network=check.network, gateway_port=None)
        return host


def _require_pinned_code(host: Attempt, pinned: Sources | None) -> None:
    if pinned and host.sources and (name := changed_file(host.sources)):
        if pinned.bundle:
            raise host.shared.singleton(SourceCopies).spoiled(host.shared, pinned, name)
        require_seen(pinned.root)
        advice = "apply the project, then run or rejudge"
        if not is_code(name):
            advice += ". If runs write to it, list what the check does depend on in `sources`"
        raise Ended("error", f"{name} has changed since this execution's checks were pinned: {advice}", halts=True)
