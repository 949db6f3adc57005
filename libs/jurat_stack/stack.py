"""Starts, supervises and stops the servers and services of a home."""

import asyncio
import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from jurat_client import AsyncClient
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.refusals import Conflict
from jurat_stack import disk, seal, shared_home
from jurat_stack.child import STOP_SECONDS, Child, stop_all
from jurat_stack.client import CommandClient
from jurat_stack.fork_server import KEYS_OF_THE_COMMAND, fork_server
from jurat_stack.home import Home, Ports
from jurat_stack.interrupts import is_interrupted
from jurat_stack.nats import nats_server
from jurat_stack.notices import waiting_for
from jurat_stack.postgres import Postgres, postgres_programs
from jurat_stack.running import RunningStack
from jurat_stack.services import Services
from jurat_stack.supervisor import Supervisor

_STOP_SECONDS_AFTER_CTRL_C = 3
_WORKERS = ["runner", "importer", "verdict"]
SERVICES = {
    "records": ["api", "projector"],
    "scheduling": ["api", "projector", "scheduler"],
    "work": ["api", "projector", "scheduler", "notifier", "judge", *_WORKERS],
}


@asynccontextmanager
async def running_stack(
    home: Home, services: list[str], lasting: bool, port: int | None = None, project: str | None = None
) -> AsyncIterator[AsyncClient]:
    """Run the stack, and yield a client of it. The caller must hold `home.owner_lock`."""
    if home.restoring.exists():
        raise Conflict(f"a restore into {home.path} was interrupted: run `jurat restore` again with the same file")
    disk.require_space(home.path, disk.NEEDED if home.postgres_made.exists() else disk.NEEDED_WHEN_NEW)
    if home.is_in_project:
        shared_home.mention_stack()
    fork_server.start()
    programs = await postgres_programs()
    await home.stop_orphans()
    ports = home.choose_ports(port)
    nats = nats_server(home, ports.nats)
    postgres = Postgres(home, programs, ports.postgres)
    core, *workers = _service_processes(home, services, ports, lasting, project)
    stack = RunningStack(
        pid=os.getpid(),
        url=f"http://127.0.0.1:{ports.api}",
        nats_url=f"nats://local:{home.credentials.nats_local}@127.0.0.1:{ports.nats}",
        services=services,
        lasting=lasting,
        programs=_programs(),
    )
    supervisor = Supervisor(home, nats, postgres, core, workers)
    try:
        with waiting_for(f"NATS and Postgres to start. Their logs are in {home.logs}"):
            nats.start()
            await _start_with_postgres(postgres, [core, *workers])
            await nats.listening(ports.nats)
        client = CommandClient(stack.url, home.credentials.admin_key, project=project)
        async with supervisor.watching(), client:
            with waiting_for(f"the services to start and read the event log. Their logs are in {home.logs}"):
                await core.listening(ports.api)
                await client.catch_up()
                if home.needs_rebuild.exists():
                    await client.rebuild()
                    home.needs_rebuild.unlink()
            seal.record_streams(home)  # The first start has made them by now.
            supervisor.announce(stack)
            try:
                yield client
            finally:
                sys.stdout.flush()
                supervisor.announce(None)
                if not lasting and not is_interrupted() and _is_in_use(home):
                    await supervisor.stop_workers()
                    await _wait_until_unused(home)
    finally:
        in_a_hurry = is_interrupted() and "JURAT_GRACE" not in os.environ
        with waiting_for("the services, NATS and Postgres to stop"):
            for children in ([core, *workers], [nats, postgres]):
                await stop_all(children, _STOP_SECONDS_AFTER_CTRL_C if in_a_hurry else STOP_SECONDS)
        fork_server.stop()


async def _start_with_postgres(postgres: Postgres, services: list[Child]) -> None:
    """Let Postgres begin first, since starting a service blocks until the fork server is ready."""
    opening = asyncio.create_task(postgres.open())
    try:
        await asyncio.sleep(0)
        for child in services:
            child.start()
        await opening
    finally:
        opening.cancel()


def _is_in_use(home: Home) -> bool:
    return not home.was_moved() and home.stack_is_borrowed()


async def _wait_until_unused(home: Home) -> None:
    with waiting_for(f"another jurat command that is using this one's stack in {home.path}"):
        while _is_in_use(home):
            await asyncio.sleep(0.05)


def _temporary_folder(home: Home) -> str:
    """Choose where workspaces go: outside the project, or an agent that searches upwards would find its files."""
    usual = tempfile.gettempdir()
    for folder in (usual, "/tmp", "/var/tmp"):
        is_in_project = home.project_folder and Path(folder).resolve().is_relative_to(home.project_folder)
        if not is_in_project and os.access(folder, os.W_OK):
            return folder
    return usual


def _programs() -> str:
    return os.environ.get("JURAT_PROGRAMS") or "unconfined"


def _service_processes(
    home: Home, services: list[str], ports: Ports, lasting: bool, project: str | None
) -> list[Child]:
    """Use two processes, so that runner and judge get a CPU each, and the runner has no API or database key."""
    shared = {"JURAT_GRACE": "0", "JURAT_CONTAINERS": "off" if _programs() == "off" else "local", **os.environ}
    shared |= {"JURAT_PROGRAMS": _programs(), "JURAT_HOME": str(home.path), "JURAT_NATS_URL": home.nats_url()}
    if (temporary := _temporary_folder(home)) != tempfile.gettempdir():
        shared["TMPDIR"] = temporary
    for secret in KEYS_OF_THE_COMMAND:
        shared.pop(secret, None)
    core_only = {
        "JURAT_POSTGRES_URL": home.postgres_url(),
        "JURAT_ADMIN_KEY": home.credentials.admin_key,
        "JURAT_WEBHOOK_KEY": home.credentials.webhook_key,
        "JURAT_HOST": "127.0.0.1",
        "JURAT_KEEP_OLD_READ_MODELS": "0",  # No other release runs on this home at the same time.
        "JURAT_PORT": str(ports.api),
    }
    if not lasting:
        shared["JURAT_ONLY_PROJECT"] = project or DEFAULT_PROJECT
        # Fire no schedules: their executions would use this command's model keys, and stop when it exits.
        core_only["JURAT_FIRE_SCHEDULES"] = "false"
        core_only["JURAT_WEB"] = "false"  # The web app is slow to load, and unused here.
    groups = (
        ("core", [name for name in services if name not in _WORKERS], shared | core_only),
        ("workers", [name for name in services if name in _WORKERS], shared),
    )
    return [Services(name, home.logs, names, env) for name, names, env in groups if names]
