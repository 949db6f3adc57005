"""Starts, supervises and stops the servers and services of a JURAT_HOME."""

import asyncio
import os
import sys
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from jurat_client import AsyncClient
from jurat_domain.refusals import Conflict
from jurat_stack.child import Child
from jurat_stack.home import Home, Ports, RunningStack
from jurat_stack.nats import nats_server
from jurat_stack.postgres import Postgres, postgres_programs

_WORKERS = ["runner", "importer", "verdict"]
SERVICES = {
    "records": ["api", "projector"],
    "scheduling": ["api", "projector", "scheduler"],
    "work": ["api", "projector", "scheduler", "notifier", "judge", *_WORKERS],
}


@asynccontextmanager
async def running_stack(
    home: Home, services: list[str], lasting: bool, port: int | None = None
) -> AsyncIterator[AsyncClient]:
    """Run the stack, and yield a client of it. The caller must hold `home.owner_lock`."""
    if home.restoring.exists():
        raise Conflict(f"a restore into {home.path} was interrupted: run `jurat restore` again with the same file")
    programs = await postgres_programs()
    await home.stop_orphans()
    ports = home.choose_ports(port)
    nats = nats_server(home, ports.nats)
    postgres = Postgres(home, programs, ports.postgres)
    core, *workers = _service_processes(home, services, ports, lasting)
    stack = RunningStack(
        pid=os.getpid(),
        url=f"http://127.0.0.1:{ports.api}",
        nats_url=f"nats://local:{home.credentials.nats_local}@127.0.0.1:{ports.nats}",
        services=services,
        lasting=lasting,
        programs=_programs(),
    )
    try:
        for child in (nats, core, *workers):
            child.start()
        await postgres.open()
        await nats.listening(ports.nats)
        await core.listening(ports.api)
        async with (
            _supervised([nats, postgres, core, *workers]),
            AsyncClient(stack.url, home.credentials.admin_key) as client,
        ):
            await client.catch_up()
            home.set_running(stack)
            try:
                yield client
            finally:
                sys.stdout.flush()
                home.set_running(None)
                await asyncio.gather(*(worker.stop() for worker in workers))
                while not lasting and home.stack_is_borrowed():
                    await asyncio.sleep(0.05)
    finally:
        for children in ([core, *workers], [nats, postgres]):
            await asyncio.gather(*(child.stop() for child in children))


def _programs() -> str:
    return os.environ.get("JURAT_PROGRAMS") or "unconfined"


def _service_processes(home: Home, services: list[str], ports: Ports, lasting: bool) -> list[Child]:
    """Use two processes, so that runner and judge get a CPU each, and the runner has no API or database key."""
    shared = {"JURAT_GRACE": "0", **os.environ}
    shared |= {"JURAT_PROGRAMS": _programs(), "JURAT_HOME": str(home.path), "JURAT_NATS_URL": home.nats_url()}
    for secret in ("JURAT_API_KEY", "JURAT_WEBHOOK_KEY"):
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
        # Fire no schedules: their executions would use this command's model keys, and stop when it exits.
        core_only["JURAT_FIRE_SCHEDULES"] = "false"
        core_only["JURAT_WEB"] = "false"  # The web app is slow to load, and unused here.
    groups = (
        ("core", [name for name in services if name not in _WORKERS], shared | core_only),
        ("workers", [name for name in services if name in _WORKERS], shared),
    )
    serve = [sys.executable, "-P", "-m", "jurat_cli", "serve", "--embedded"]
    return [Child(name, home.logs, [*serve, *names], env=env) for name, names, env in groups if names]


@asynccontextmanager
async def _supervised(children: list[Child]) -> AsyncIterator[None]:
    """Restart any child that exits. If they keep exiting, cancel the block and raise."""

    async def restart_until_crash_loop() -> Child:
        exits: deque[float] = deque(maxlen=8)
        while True:
            await asyncio.sleep(0.2)
            for child in children:
                if child.exited:
                    exits.append(monotonic())
                    child.start()
                    if len(exits) == exits.maxlen and exits[-1] - exits[0] < 30:
                        scope.reschedule(0)
                        return child

    supervisor = asyncio.create_task(restart_until_crash_loop())
    try:
        async with asyncio.timeout(None) as scope:
            yield
    except TimeoutError:
        if supervisor.done():
            raise supervisor.result().failure() from None
        raise
    finally:
        supervisor.cancel()
