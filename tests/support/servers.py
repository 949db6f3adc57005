"""Real NATS and Postgres: containers where a Docker engine answers, else the embedded servers."""

import asyncio
import json
import os
from contextlib import contextmanager, suppress
from secrets import token_hex
from unittest.mock import patch

from jurat_bus.logins import accounts
from jurat_stack.home import Home
from jurat_stack.nats import nats_server
from jurat_stack.postgres import Postgres, postgres_programs


def docker_answers():
    with suppress(Exception):
        import docker

        return docker.from_env(timeout=2).ping()
    return False


@contextmanager
def in_containers():
    from testcontainers.community.nats import NatsContainer
    from testcontainers.community.postgres import PostgresContainer

    # Their ports are published on every interface.
    password = token_hex(16)
    config = {"jetstream": {"sync_interval": "always"}, "accounts": accounts(password, [])}
    start = 'echo "$CONFIG" > /tmp/nats.conf && exec nats-server --config /tmp/nats.conf'
    nats = NatsContainer("nats:2.15-alpine", entrypoint="sh").with_command(["-c", start])
    nats.with_env("CONFIG", json.dumps(config))
    with nats, PostgresContainer("postgres:18", password=password, driver=None) as postgres:
        host, port = nats.nats_host_and_port()
        yield {
            "JURAT_NATS_URL": f"nats://service:{password}@{host}:{port}",
            "JURAT_POSTGRES_URL": postgres.get_connection_url(),
        }


@contextmanager
def embedded(folder, sync=True):
    with patch.dict(os.environ, JURAT_HOME=str(folder)):
        home = Home()
    ports, login = home.choose_ports(None), home.credentials
    nats, postgres = nats_server(home, ports.nats), Postgres(home, asyncio.run(postgres_programs()), ports.postgres)
    if not sync:
        home.write("nats.conf", (home.path / "nats.conf").read_text().replace('"always"', '"2m"'))
    try:
        nats.start()
        asyncio.run(postgres.open())
        asyncio.run(nats.listening(ports.nats))
        yield {
            "JURAT_NATS_URL": f"nats://service:{login.nats_service}@127.0.0.1:{ports.nats}",
            "JURAT_POSTGRES_URL": f"postgresql://jurat:{login.postgres}@127.0.0.1:{ports.postgres}/postgres",
        }
    finally:
        asyncio.run(nats.stop())
        asyncio.run(postgres.stop())
