"""The shell that every service runs in: settings, logs, the connection, and an orderly end."""

import asyncio
import logging
import os
import resource
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress

import structlog
import uvloop
from faststream import FastStream
from pydantic import ValidationError
from pydantic_settings import SettingsError

from jurat_bus.broker import Broker
from jurat_bus.log import Log
from jurat_bus.settings import BusSettings, WorkerSettings
from jurat_domain.secrets import Secrets

logger = structlog.get_logger()

Service = Callable[[Log], Coroutine[None, None, None]]
"""Works until it is cancelled."""


class BadSettings(Exception):
    pass


def serve(services: list[Service]) -> None:
    """Run until SIGTERM or SIGINT. If one service fails, all end and its error is raised."""
    _configure_logging()
    _allow_many_files()
    try:
        uvloop.run(_run(Broker(BusSettings()), services))
    except* (ValidationError, SettingsError) as errors:
        first = errors.exceptions[0]
        faults = first.errors() if isinstance(first, ValidationError) else []
        causes = [f"JURAT_{str(fault['loc'][0]).upper()}: {fault['msg'].lower()}" for fault in faults]
        raise BadSettings("; ".join(causes) or str(first)) from None


async def _run(broker: Broker, services: list[Service]) -> None:
    async def work() -> None:
        log = await broker.open_log()
        async with asyncio.TaskGroup() as group:
            for service in services:
                group.create_task(service(log))
            logger.info("started")

    app = FastStream(broker, logger=None)
    working: list[asyncio.Task[None]] = []

    @app.after_startup
    async def begin() -> None:
        working.append(asyncio.create_task(work()))
        working[0].add_done_callback(lambda _: app.exit())

    @app.on_shutdown
    async def end() -> None:
        for task in working:
            task.cancel()
            # Whatever has swallowed its cancellation must not keep the process alive.
            if (await asyncio.wait([task], timeout=WorkerSettings().grace + 8))[1]:
                logger.error("the services did not stop in time")
                os._exit(1)

    await app.run(sleep_time=0.02)
    for task in working:
        with suppress(asyncio.CancelledError):
            task.result()


def _configure_logging() -> None:
    secrets = Secrets(os.environ)
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render: list[structlog.typing.Processor] = [
        structlog.processors.JSONRenderer(),
        lambda _logger, _level, line: secrets.mask(str(line)),
    ]
    structlog.configure([*shared, *render], logger_factory=structlog.WriteLoggerFactory(sys.stderr))
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *render],
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries])


def _allow_many_files() -> None:
    """Each run under way holds sockets or pipes, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_000 if hard == resource.RLIM_INFINITY else min(hard, 10_000)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
