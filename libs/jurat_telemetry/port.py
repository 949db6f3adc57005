"""Serves health and metrics on the services' event loop, so a blocked process does not answer."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from jurat_telemetry import metrics
from jurat_telemetry.health import health
from jurat_telemetry.meters import Meters

COLLECT_SECONDS = 2


@asynccontextmanager
async def ops_port(
    host: str, port: int, service: str, stall: float, working: Callable[[], bool]
) -> AsyncIterator[None]:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    meters = metrics.meters = Meters()
    health.watched = True
    scraping = asyncio.Lock()

    async def healthz(_request: web.Request) -> web.Response:
        return _response([f"the {name} loop has stopped turning" for name in health.stalled(stall)])

    async def readyz(_request: web.Request) -> web.Response:
        missing = [f"waiting for {name}" for name in health.missing()]
        if not missing and not working():
            return _response(["starting or stopping"])
        return _response(missing)

    async def scrape(_request: web.Request) -> web.Response:
        async with scraping:
            meters.clear_gauges()
            with suppress(TimeoutError):
                async with asyncio.timeout(COLLECT_SECONDS):
                    await asyncio.gather(*(collector(meters) for collector in metrics.collectors))
            meters.healthy.labels(service).set(not health.stalled(stall))
            for dependency in health.dependencies:
                meters.dependency_up.labels(service, dependency.name).set(dependency.is_up)
            body = generate_latest(meters.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield
    finally:
        await runner.cleanup()


def _response(problems: list[str]) -> web.Response:
    return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)
