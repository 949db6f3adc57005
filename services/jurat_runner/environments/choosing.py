"""Chooses the environment for an attempt's programs."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from jurat_bus.log import Log
from jurat_domain.plan import Plan, Slot, split_run_id
from jurat_domain.versions import Sources
from jurat_runner.attempt import Attempt, Shared
from jurat_runner.environments.base import Environment, Spec
from jurat_runner.environments.bubblewrap import Bubblewrap
from jurat_runner.environments.engines import engine_of
from jurat_runner.environments.host import Host
from jurat_runner.environments.images import Images

_SPARE_SECONDS = 3600


def local_environment(shared: Shared) -> Environment:
    """Return the environment on the runner's machine that JURAT_PROGRAMS demands."""
    return shared.singleton(Bubblewrap if shared.settings.programs == "sandboxed" else Host)


async def plan_container(log: Log, attempt: Attempt, plan: Plan, slot: Slot) -> Spec | None:
    """Describe the container that the slot's workspace asks for, if any, with its image pinned."""
    workspace = plan.experiment.workspace_of(slot.scenario)
    if not workspace or not workspace.image:
        return None
    lines = len(workspace.setup) + len(workspace.after)
    checks = sum(check.time_limit for check in slot.scenario.custom_checks)
    spec = Spec(
        workspace.image,
        workspace.limits,
        network=any(program.network for program in (workspace, *slot.agent.definition.programs())),
        max_seconds=slot.scenario.time_limit + lines * workspace.time_limit + checks + plan.patience + _SPARE_SECONDS,
        gateway_port=attempt.gateway.port if attempt.gateway else None,
    )
    resolve = partial((await engine_of(attempt.shared)).resolve, attempt, spec)
    execution, _ = split_run_id(attempt.run_id)
    return replace(spec, image=await attempt.shared.singleton(Images).pinned(log, execution, plan, spec.image, resolve))


@asynccontextmanager
async def in_container(attempt: Attempt) -> AsyncIterator[None]:
    """If the attempt needs a container, make a fresh one its environment, and copy its sources there."""
    if not attempt.container:
        yield
        return
    engine = await engine_of(attempt.shared)
    async with engine.container(attempt, attempt.container) as container, container.reaching_gateway():
        attempt.environment = container
        if attempt.sources:
            copy = Path(tempfile.mkdtemp(prefix="sources-", dir=attempt.scratch))
            attempt.sources = await asyncio.to_thread(_copy_sources, attempt.sources, copy)
            await container.upload(copy)
        yield


def _copy_sources(sources: Sources, folder: Path) -> Sources:
    """Copy each file to its absolute path under the folder, so that `../` between the sources still works."""

    def moved(name: str) -> Path:
        return folder / os.path.normpath(Path(sources.root, name)).lstrip("/")

    moved(".").mkdir(parents=True, exist_ok=True)
    for name in sources.files:
        moved(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(sources.root, name), moved(name))
    return sources.model_copy(update={"root": str(moved("."))})
