"""Finding the log itself, for the commands that go past the API."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import structlog
from pydantic import SecretStr, ValidationError

from jurat_bus.broker import Broker
from jurat_bus.log import Log
from jurat_bus.settings import BusSettings, Settings
from jurat_domain.refusals import Refusal, Unavailable
from jurat_stack.home import Home, RunningStack
from jurat_stack.nats import nats_server

S = TypeVar("S", bound=Settings)

ANSWER_WITHIN = 5


class Reached(NamedTuple):
    log: Log
    replicas: int
    home: Home | None = None
    stack: RunningStack | None = None


def read_settings(kind: type[S]) -> S:
    structlog.configure(logger_factory=structlog.WriteLoggerFactory(sys.stderr))
    try:
        return kind()
    except ValidationError as error:
        raise Refusal(*(f"JURAT_{str(e['loc'][0]).upper()}: {e['msg'].lower()}" for e in error.errors())) from None


def chosen_home() -> Home | None:
    """None if JURAT_NATS_URL names a server. What `jurat env` exports stands for the home that it came from."""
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
async def reached(home: Home | None) -> AsyncIterator[Reached]:
    """If no stack runs for the home, NATS alone is started, and other commands wait."""
    if home is None:
        settings = read_settings(BusSettings)
        async with _connected(settings) as log:
            yield Reached(log, settings.nats_replicas)
        return
    while True:
        with home.owning() as owned:
            if owned:
                await home.end_leftovers()
                server = nats_server(home, port := home.choose_ports(None).nats)
                try:
                    server.start()
                    await server.listening(port)
                    async with _connected(_settings_of(home)) as log:
                        yield Reached(log, 1, home)
                finally:
                    await server.stop()
                return
        with home.visiting() as stack:
            if stack:
                async with _connected(_settings_of(home)) as log:
                    yield Reached(log, 1, home, stack)
                return
        await asyncio.sleep(0.05)


def _settings_of(home: Home) -> BusSettings:
    read_settings(Settings)
    url = f"nats://service:{home.credentials.nats_service}@127.0.0.1:{home.last_ports().nats}"
    return BusSettings(nats_url=SecretStr(url))


@asynccontextmanager
async def _connected(settings: BusSettings) -> AsyncIterator[Log]:
    broker = Broker(settings)
    try:
        try:
            async with asyncio.timeout(ANSWER_WITHIN):
                log = Log(await broker.connect(), settings.ack_wait)
                await log.stream.api("INFO", {})
        except TimeoutError:
            raise Unavailable(
                "JetStream does not answer: check that NATS is up, and that JURAT_NATS_URL holds an unrestricted "
                "login (that of a publisher, follower or agent will not do)"
            ) from None
        yield log
    finally:
        await broker.stop()
