"""Checks that the sandbox starts, and that a container engine answers."""

import asyncio
import os
from collections.abc import AsyncIterator

from jurat_bus.upkeep.inspection import half_restored
from jurat_cli.doctor import definitions
from jurat_cli.doctor.findings import Finding, ok, problem, unchecked
from jurat_cli.nats_connection import NatsConnection
from jurat_runner.attempt import Ended
from jurat_runner.environments.bubblewrap import Bubblewrap
from jurat_runner.environments.docker import PROGRAMS, Docker
from jurat_runner.processes import Reaper


async def sandbox(nats: NatsConnection) -> AsyncIterator[Finding]:
    match os.environ.get("JURAT_PROGRAMS") or ("unconfined" if nats.home else "off"):
        case "sandboxed":
            try:
                await asyncio.to_thread(Bubblewrap().working)
            except Ended as error:
                yield problem("sandbox", str(error), "Install bubblewrap and allow user namespaces.")
            else:
                yield ok("sandbox", "it starts")
        case "unconfined" if nats.home:
            yield ok("sandbox", "not in use: programs run as you, unless JURAT_PROGRAMS is 'sandboxed'")
        case "off":
            yield unchecked("sandbox", "programs are off here", "Where a runner has them on, run this there.")
        case other:
            yield problem("sandbox", f"JURAT_PROGRAMS cannot be '{other}' here", "Set it to 'sandboxed' or 'off'.")


async def containers(nats: NatsConnection) -> AsyncIterator[Finding]:
    """Find nothing unless a saved experiment has an image."""
    if await half_restored(nats.log):
        return
    async for user, experiment in definitions.experiments(nats.log):
        if any(workspace.image for _, workspace in experiment.workspaces()):
            yield await _engine(nats, user)
            return


async def _engine(nats: NatsConnection, user: str) -> Finding:
    is_on_by_default = nats.home and os.environ.get("JURAT_PROGRAMS") != "off"
    setting = os.environ.get("JURAT_CONTAINERS") or ("local" if is_on_by_default else "off")
    if setting == "kubernetes" or (setting == "off" and not nats.home):
        advice = "Run this where a runner has Docker or Podman. On Kubernetes, launch it: a run says why its pod fails."
        return unchecked("containers", f"{user} has an image, and JURAT_CONTAINERS is '{setting}' here", advice)
    if setting not in PROGRAMS:
        return problem("containers", f"{user} has an image, but JURAT_CONTAINERS is '{setting}'", "Set it to 'local'.")
    try:
        engine = await Docker.first_working(PROGRAMS[setting], Reaper())
    except Ended as error:
        return problem("containers", f"{error} (used by {user})", "Install Docker or Podman, and start it.")
    return ok("containers", f"{engine.name} answers")
