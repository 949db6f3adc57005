"""Connects directly to NATS, for the commands that bypass the API."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import structlog
from pydantic import ValidationError

from jurat_bus.broker import Broker
from jurat_bus.log import Log
from jurat_bus.settings import BusSettings, Settings
from jurat_cli.home_wait import WaitForHome
from jurat_domain.refusals import Refusal, Unavailable
from jurat_stack import seal
from jurat_stack.home import Home
from jurat_stack.nats import nats_server
from jurat_stack.notices import waiting_for
from jurat_stack.running import RunningStack

S = TypeVar("S", bound=Settings)

CONNECT_SECONDS = 5


class NatsConnection(NamedTuple):
    log: Log
    replicas: int
    home: Home | None = None
    stack: RunningStack | None = None


def read_settings(kind: type[S], **overrides: Any) -> S:
    """Read settings from the environment, refusing invalid ones, and send logs to stderr."""
    structlog.configure(logger_factory=structlog.WriteLoggerFactory(sys.stderr))
    try:
        return kind(**overrides)
    except ValidationError as error:
        raise Refusal(*(f"JURAT_{str(e['loc'][0]).upper()}: {e['msg'].lower()}" for e in error.errors())) from None


def chosen_home() -> Home | None:
    """Return None if JURAT_NATS_URL names another server. The `local` login from `jurat env` means the home."""
    bus, api = os.environ.get("JURAT_NATS_URL", ""), os.environ.get("JURAT_URL", "")
    if bus and "://local:" not in bus:
        return None
    home = Home()
    if bus and urlsplit(bus).password != home.credentials.nats_local:
        raise Refusal(
            f"JURAT_NATS_URL is the limited login of another home than {home.path}: set JURAT_HOME to that, "
            "or unset JURAT_NATS_URL and JURAT_URL"
        )
    if api and api.rstrip("/") != f"http://127.0.0.1:{home.last_ports().api}":
        raise Refusal(
            "JURAT_URL names a server, but this command works on its NATS: set JURAT_NATS_URL to an unrestricted "
            f"login, or unset both to work on {home.path}"
        )
    return home


@asynccontextmanager
async def connect_nats() -> AsyncIterator[NatsConnection]:
    """Connect to the NATS of JURAT_NATS_URL or of the home. With no stack up, start NATS alone and lock the home."""
    home = chosen_home()
    if home is None:
        async with _connect() as nats:
            yield nats
        return
    wait = WaitForHome(home)
    while True:
        with home.owner_lock() as owned:
            if owned:
                await home.stop_orphans()
                seal.require_intact(home, thorough=True)
                port = home.choose_ports().nats
                server = nats_server(home, port)
                try:
                    with waiting_for(f"NATS to start. Its log is in {home.logs}"):
                        server.start()
                        await server.listening(port)
                    async with _connect(home) as nats:
                        yield nats
                finally:
                    with waiting_for("NATS to stop"):
                        await server.stop()
                return
        with home.borrow_stack() as stack:
            if stack:
                async with _connect(home, stack) as nats:
                    yield nats
                return
        await wait.pause()


@asynccontextmanager
async def _connect(home: Home | None = None, stack: RunningStack | None = None) -> AsyncIterator[NatsConnection]:
    settings = read_settings(BusSettings, nats_url=home.nats_url()) if home else read_settings(BusSettings)
    broker = Broker(settings)
    try:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                with waiting_for("NATS to answer"):
                    log = Log(broker, await broker.connect(), settings)
                    await log.stream.api("INFO", {})
        except TimeoutError:
            raise Unavailable(
                "JetStream does not answer: check that NATS is up, and that JURAT_NATS_URL holds an unrestricted "
                "login (that of a publisher, follower or agent will not do)"
            ) from None
        yield NatsConnection(log, 1 if home else settings.nats_replicas, home, stack)
    finally:
        await broker.stop()
