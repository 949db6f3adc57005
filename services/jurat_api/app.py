"""Serves the API and the web app."""

import asyncio
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules
from socket import socket
from types import ModuleType

import uvicorn
from fastapi import APIRouter, FastAPI
from pydantic.warnings import UnsupportedFieldAttributeWarning

from jurat_api import routes
from jurat_api.alerts import Alerts
from jurat_api.backend import ApiSettings, Backend
from jurat_api.documents import publish_documents
from jurat_api.integrity import IntegrityGuard
from jurat_api.problems import answer_with_problems
from jurat_api.trace_intake import TraceIntake
from jurat_api.waits import Waits
from jurat_api.web import addresses, pages
from jurat_bus.log import Log
from jurat_bus.upkeep.backlog import measure_queues
from jurat_commands.inbox import Inbox
from jurat_domain.refusals import Unavailable
from jurat_domain.secrets import Secrets
from jurat_telemetry import metrics
from jurat_telemetry.health import health
from jurat_views.database import open_database
from jurat_views.page_facts import find_page_facts
from jurat_views.queries import Queries
from jurat_views.releases import require_upgraded


def build(web: bool = True) -> FastAPI:
    # FastAPI's own filter for this warning misses our lazily built models.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    app = FastAPI(
        title="Jurat",
        version=version("jurat"),
        docs_url=None,  # Swagger UI and ReDoc would load scripts from a CDN.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        strict_content_type=False,
    )
    for router in _routers_in(routes):
        app.include_router(router)
    if web:
        for router in _routers_in(pages):
            app.include_router(router)
            app.include_router(router, prefix=addresses.PREFIX)
    answer_with_problems(app)
    publish_documents(app)
    return app


def _routers_in(package: ModuleType) -> list[APIRouter]:
    return [import_module(module.name).router for module in iter_modules(package.__path__, f"{package.__name__}.")]


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Install no handlers: the code that starts the service handles signals."""
        yield

    async def main_loop(self) -> None:
        """Leave as soon as `stopping` is set. uvicorn by itself looks only ten times a second."""
        ticking = asyncio.create_task(super().main_loop())
        try:
            await self.stopping.wait()
        finally:
            ticking.cancel()

    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        """Skip uvicorn's shutdown pause if no client is connected."""
        with suppress(TimeoutError):
            async with asyncio.timeout(None if self.server_state.connections else 0):
                await super().shutdown(sockets)

    async def listening(self) -> None:
        if not self.started:
            raise Unavailable("the API is not listening yet")


async def serve(log: Log) -> None:
    settings, secrets = ApiSettings(), Secrets(os.environ)
    app = build(settings.web)
    async with open_database(settings.postgres_url.get_secret_value(), connections=10) as database:
        log.page_cache.find_facts = partial(find_page_facts, database)
        inbox = Inbox(log, secrets, settings.judge)
        integrity = IntegrityGuard(log, database)
        app.state.backend = Backend(log, Queries(database), settings, secrets, inbox, Waits(log), integrity)
        app.state.trace_intake = TraceIntake()
        config = uvicorn.Config(
            app,
            host=settings.host,
            port=settings.port,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=3,
            timeout_keep_alive=75,
        )
        server = _Server(config)
        serving = asyncio.create_task(server.serve())
        alerts = asyncio.create_task(Alerts(app.state.backend).watch())
        try:
            # Measure the queues here, so that a queue whose workers are all down still has metrics.
            with (
                health.depending_on("listener", server.listening),
                health.depending_on("read models", partial(require_upgraded, database)),
                metrics.measuring(partial(measure_queues, log)),
            ):
                await asyncio.shield(serving)
        finally:
            server.stopping.set()
            alerts.cancel()
            await asyncio.wait([alerts])
            await serving
