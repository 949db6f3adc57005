"""Three NATS servers, Postgres and two replicas of every service: real processes on loopback."""

import asyncio
import json
import os
import signal
import sys
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import chain, cycle
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil

from jurat_bus.broker import Broker
from jurat_bus.settings import BusSettings
from jurat_cli.commands.servers import SERVICES
from jurat_client import AsyncClient
from jurat_client.transport import with_retries
from jurat_domain.refusals import Damaged, Unavailable
from jurat_stack.child import Child
from jurat_stack.home import Home
from jurat_stack.nats import nats_binary
from jurat_stack.postgres import Postgres, postgres_programs
from jurat_views.database import open_database
from tests.chaos.disk import Disk
from tests.chaos.network import Network
from tests.support.waiting import eventually, free_port

ROOT = Path(__file__).parents[2]
PROJECTS = ("default", "second")


def send(child, number):
    if process := child.recorded_process():
        process.send_signal(number)


async def kill(child):
    """With its descendants, as when a machine dies."""
    if process := child.recorded_process():
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        await eventually(lambda: child.exited)


async def _open_log(stack, settings):
    broker = Broker(BusSettings(**settings))
    stack.push_async_callback(broker.stop)
    return await broker.open_log()


class Rig:
    def __init__(self, folder, model, options):
        with patch.dict(os.environ, JURAT_HOME=str(folder)):
            self.home = Home()
        self.model, self.options = model, options
        self.turns = defaultdict(asyncio.Lock)
        self.nodes, self.replicas, self._clients = {}, {}, defaultdict(list)
        self.disk, self.network = Disk(self.home.folder("disk")), Network()
        self.damage = set()
        """Each thing that was said when the log was called damaged."""
        self._ports = iter({free_port() for _ in range(30)})
        self._health_urls = {}

    @asynccontextmanager
    async def running(self):
        login, port = self.home.credentials, next(self._ports)
        self.postgres = Postgres(self.home, await postgres_programs(), port)
        postgres_url = f"postgresql://jurat:{login.postgres}@127.0.0.1:{port}/postgres"
        bus = {"nats_url": await self._lay_out_nats(login.nats_service), "nats_replicas": 3}
        self._lay_out_services(bus | {"postgres_url": postgres_url, "admin_key": login.admin_key})
        async with AsyncExitStack() as stack:
            if not self.options.plain:
                self.disk.mount()
            stack.callback(self.disk.unmount)
            stack.callback(self.network.close)
            stack.push_async_callback(self._end)
            for node in self.nodes.values():
                node.start()
            await asyncio.gather(self.postgres.open(), *map(self.start, self.services, [False] * len(self.services)))
            self.log = await _open_log(stack, bus)
            self.log_at_each_node = [
                await _open_log(stack, bus | {"nats_url": url}) for url in bus["nats_url"].split(",")
            ]
            self.database = await stack.enter_async_context(open_database(postgres_url, 2))
            await self.ask(lambda client: client.catch_up())
            await eventually(lambda: all(map(self._starts, self.services)), 120)
            yield self

    @property
    def services(self):
        return list(dict.fromkeys(child for pair in self.replicas.values() for child in pair))

    async def start(self, child, wait=True):
        before = self._starts(child)
        child.start()
        await eventually(lambda: not wait or self._starts(child) > before, 120)

    async def ask(self, request, project=PROJECTS[0]):
        """Of the two APIs in turn, as behind a load balancer."""
        clients = cycle(self._clients[project])

        async def send_once():
            try:
                return await request(next(clients))
            except Damaged as damage:
                self.damage.add(f"by the API: {damage}")
                raise Unavailable(str(damage)) from None

        return await with_retries(send_once, 120)

    async def unhealthy_nodes(self):
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=2) as http:

            async def is_healthy(name):
                with suppress(httpx.TransportError):
                    return (await http.get(self._health_urls[name])).is_success

            return [node for name, node in self.nodes.items() if not await is_healthy(name)]

    async def stream_info(self):
        return await self.log.stream.api(f"STREAM.INFO.{self.log.stream.name}", {})

    async def whole_cluster(self):
        """Returns the log's leader, once both other nodes have caught up with it."""

        async def leader():
            cluster = (await self.stream_info())["cluster"]
            current = [peer for peer in cluster.get("replicas", []) if peer["current"] and not peer.get("offline")]
            return len(current) == 2 and cluster.get("leader")

        return self.nodes[await eventually(leader, 120)]

    def _starts(self, child):
        file = self.home.logs / f"{child.name}.log"
        return file.read_text().count('"event": "started"') if file.exists() else 0

    async def _lay_out_nats(self, password):
        ports = {f"nats-{n}": (next(self._ports), next(self._ports)) for n in range(3)}
        for name, (port, advertised) in ports.items():
            route, monitor = advertised, next(self._ports)
            if not self.options.plain:
                route = next(self._ports)
                await self.network.forward(advertised, route)
            self._health_urls[name] = f"http://127.0.0.1:{monitor}/healthz"
            # A limit above the disk's size lets the disk run out first.
            store = {"store_dir": str(self.disk.path / name), "sync_interval": "always", "max_file_store": 1 << 40}
            config = {
                "server_name": name,
                "listen": f"127.0.0.1:{port}",
                "authorization": {"user": "service", "password": password},
                "jetstream": store,
                "http": f"127.0.0.1:{monitor}",
                "cluster": {
                    "name": "chaos",
                    "listen": f"127.0.0.1:{route}",
                    "advertise": f"127.0.0.1:{advertised}",
                    "no_advertise": True,  # A client with one server's URL stays with that server.
                    "routes": [f"nats://127.0.0.1:{other}" for _, other in ports.values()],
                },
            }
            file = self.home.write(f"{name}.conf", json.dumps(config, indent=2))
            self.nodes[name] = Child(name, self.home.logs, [nats_binary(), "-c", str(file)], signal.SIGKILL, env={})
        return ",".join(f"nats://service:{password}@127.0.0.1:{port}" for port, _ in ports.values())

    def _lay_out_services(self, settings):
        options = self.options
        settings |= {"webhook_key": self.home.credentials.webhook_key, "ack_wait": options.ack_wait}
        settings |= {"model_timeout": max(options.ack_wait / 2, 5), "home": self.home.path}
        settings |= {"webhook_allow_private": True}
        inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        jurat = [str(Path(sys.executable).with_name("jurat"))]
        program = [sys.executable, "-m", "tests.chaos.write_twice"] if options.write_twice else jurat
        for replica in "ab":
            port = next(self._ports)
            for project in PROJECTS:
                client = AsyncClient(f"http://127.0.0.1:{port}", settings["admin_key"], project=project, patience=0)
                self._clients[project].append(client)
            env = {f"JURAT_{name.upper()}": str(value) for name, value in (settings | {"port": port}).items()}
            env |= inherited | self.model.env
            for names in [SERVICES] if options.together else [[name] for name in SERVICES]:
                label = f"{'all' if options.together else names[0]}-{replica}"
                child = Child(label, self.home.logs, [*program, "serve", *names], signal.SIGKILL, env=env, cwd=ROOT)
                for name in names:
                    self.replicas.setdefault(name, []).append(child)

    async def _end(self):
        for client in chain(*self._clients.values()):
            await client.aclose()
        await asyncio.gather(*(child.stop() for child in [*self.services, *self.nodes.values(), self.postgres]))
