"""Starting, keeping up and stopping the servers and services of a home."""

import asyncio
import os
import sys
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
    """For the owner of the home."""
    if home.restoring.exists():
        raise Conflict(f"a restore into {home.path} was interrupted: run `jurat restore` again with the same file")
    programs = await postgres_programs()
    await home.end_leftovers()
    ports = home.choose_ports(port)
    nats, postgres = nats_server(home, ports.nats), Postgres(home, programs, ports.postgres)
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
            _kept_up([nats, postgres, core, *workers]),
            AsyncClient(stack.url, home.credentials.admin_key) as client,
        ):
            await client.catch_up()
            home.announce(stack)
            try:
                yield client
            finally:
                sys.stdout.flush()
                home.announce(None)
                await asyncio.gather(*(worker.stop() for worker in workers))
                while not lasting and home.has_visitors():
                    await asyncio.sleep(0.05)
    finally:
        for children in ([core, *workers], [nats, postgres]):
            await asyncio.gather(*(child.stop() for child in children))


def _programs() -> str:
    return os.environ.get("JURAT_PROGRAMS") or "unconfined"


def _service_processes(home: Home, services: list[str], ports: Ports, lasting: bool) -> list[Child]:
    """Two, so that runner and judge have a core each, and the runner holds no key to the API or the database."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("JURAT_API_KEY", "JURAT_WEBHOOK_KEY")
    }
    shared = {"JURAT_GRACE": "0", **inherited, "JURAT_PROGRAMS": _programs(), "JURAT_HOME": str(home.path)}
    shared["JURAT_NATS_URL"] = f"nats://service:{home.credentials.nats_service}@127.0.0.1:{ports.nats}"
    front = {
        "JURAT_POSTGRES_URL": f"postgresql://jurat:{home.credentials.postgres}@127.0.0.1:{ports.postgres}/postgres",
        "JURAT_ADMIN_KEY": home.credentials.admin_key,
        "JURAT_WEBHOOK_KEY": home.credentials.webhook_key,
        "JURAT_HOST": "127.0.0.1",
        "JURAT_PORT": str(ports.api),
    }
    if not lasting:
        # It would use up an instant, spend its command's keys on it, and end before the execution does.
        front["JURAT_FIRE_SCHEDULES"] = "false"
        front["JURAT_WEB"] = "false"  # Nobody has its address, and it takes time to load.
    groups = (
        ("core", [name for name in services if name not in _WORKERS], shared | front),
        ("workers", [name for name in services if name in _WORKERS], shared),
    )
    serve = [sys.executable, "-P", "-m", "jurat_cli", "serve", "--embedded"]
    return [Child(name, home.logs, [*serve, *names], env=env) for name, names, env in groups if names]


@asynccontextmanager
async def _kept_up(children: list[Child]) -> AsyncIterator[None]:
    """Start again whatever dies. One that keeps dying breaks off the body, with its last words."""
    broken: list[Child] = []

    async def keep_up() -> None:
        deaths: list[float] = []
        while not broken:
            await asyncio.sleep(0.2)
            for child in (child for child in children if child.exited):
                deaths = [*deaths[-7:], monotonic()]
                if len(deaths) == 8 and deaths[-1] - deaths[0] < 30:
                    broken.append(child)
                child.start()
        scope.reschedule(0)

    keeper = asyncio.create_task(keep_up())
    try:
        async with asyncio.timeout(None) as scope:
            yield
    except TimeoutError:
        if broken:
            raise broken[0].failure() from None
        raise
    finally:
        keeper.cancel()
