"""Runs services: reads settings, sets up logs, connects, and shuts down in order."""

import asyncio
import logging
import os
import resource
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from importlib import import_module

import structlog
import uvloop
from faststream import FastStream
from pydantic import Field, ValidationError
from pydantic_settings import SettingsError

from jurat_bus import subjects
from jurat_bus.broker import Broker
from jurat_bus.log import Log
from jurat_bus.settings import BusSettings, Settings, WorkerSettings
from jurat_bus.streams import NoRoom
from jurat_bus.upkeep.inspection import half_restored
from jurat_domain.secrets import Secrets
from jurat_telemetry import traces
from jurat_telemetry.health import health

logger = structlog.get_logger()

Service = Callable[[Log], Coroutine[None, None, None]]


class BadSettings(Exception):
    pass


class OpsSettings(Settings):
    host: str = "127.0.0.1"
    ops_port: int | None = Field(None, ge=1, le=65535)
    stall_seconds: float = Field(180, gt=0)
    """Seconds without a heartbeat before /healthz fails. Keep it above the Postgres statement timeout."""


def load(names: list[str]) -> dict[str, Service]:
    return {name: import_module(f"jurat_{name}.app").serve for name in names}


def serve(services: dict[str, Service], embedded: bool = False) -> None:
    """Run until SIGTERM or SIGINT. If one service fails, all end and its error is raised."""
    _configure_logging()
    _raise_open_file_limit()
    try:
        uvloop.run(_run(Broker(BusSettings()), services, embedded))
    except* (ValidationError, SettingsError) as errors:
        first = errors.exceptions[0]
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        faults = first.errors() if isinstance(first, ValidationError) else []
        causes = [f"JURAT_{str(fault['loc'][0]).upper()}: {fault['msg'].lower()}" for fault in faults]
        raise BadSettings("; ".join(causes) or str(first)) from None


async def _run(broker: Broker, services: dict[str, Service], embedded: bool) -> None:
    opened: asyncio.Future[Log] = asyncio.Future()

    async def check_nats() -> None:
        await (await asyncio.shield(opened)).has(subjects.run("none-0", "ended"))

    def is_running() -> bool:
        return any(not task.done() and not task.cancelling() for task in tasks)

    async def work() -> None:
        try:
            log = await broker.open_log()
        except NoRoom as error:
            raise BadSettings(str(error)) from None
        while await half_restored(log):
            await asyncio.sleep(1)
        opened.set_result(log)
        async with asyncio.TaskGroup() as group:
            for service in services.values():
                group.create_task(service(log))
            logger.info("started")

    app = FastStream(broker, logger=None)
    tasks: list[asyncio.Task[None]] = []

    @app.after_startup
    async def begin() -> None:
        tasks.append(asyncio.create_task(work()))
        tasks[0].add_done_callback(lambda _: app.exit())

    @app.on_shutdown
    async def end() -> None:
        for task in tasks:
            task.cancel()
            # Force an exit if a task ignores its cancellation.
            if (await asyncio.wait([task], timeout=WorkerSettings().grace + 8))[1]:
                logger.error("the services did not stop in time")
                os._exit(1)

    async with _telemetry("+".join(services), embedded, is_running):
        with health.depending_on("nats", check_nats):
            await app.run(sleep_time=0.02)
    for task in tasks:
        with suppress(asyncio.CancelledError):
            task.result()


@asynccontextmanager
async def _telemetry(name: str, embedded: bool, is_running: Callable[[], bool]) -> AsyncIterator[None]:
    """Start tracing and the ops port if configured. Import them late, as both load slowly."""
    settings = OpsSettings()
    async with AsyncExitStack() as stack:
        if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
            from jurat_telemetry.tracer import Tracer

            traces.tracer = stack.enter_context(closing(Tracer(name)))
        if settings.ops_port and not embedded:
            from jurat_telemetry.port import ops_port

            port = ops_port(settings.host, settings.ops_port, name, settings.stall_seconds, is_running)
            try:
                await stack.enter_async_context(port)
            except OSError as error:
                raise BadSettings(f"JURAT_OPS_PORT: {error.strerror}") from None
        yield


def _configure_logging() -> None:
    secrets = Secrets(os.environ)
    as_json = structlog.processors.JSONRenderer()

    def render(logger: object, level: str, fields: structlog.typing.EventDict) -> str:
        """Render a log line with secrets masked. A run may bind its own `secrets` in the log context."""
        known: Secrets = fields.pop("secrets", secrets)
        return known.mask(str(as_json(logger, level, fields)))

    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure([*shared, render], logger_factory=structlog.WriteLoggerFactory(sys.stderr))
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, render],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries])


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_000 if hard == resource.RLIM_INFINITY else min(hard, 10_000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
