"""The ops port. It shares the services' event loop, so a process whose loop is blocked does not answer."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from jurat_telemetry import metrics
from jurat_telemetry.health import health
from jurat_telemetry.meters import Meters

READING_SECONDS = 2


@asynccontextmanager
async def ops_port(
    host: str, port: int, service: str, stall: float, working: Callable[[], bool]
) -> AsyncIterator[None]:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    meters = metrics.meters = Meters()
    health.watched = True
    scraping = asyncio.Lock()

    async def healthz(_request: web.Request) -> web.Response:
        return _answer([f"the {name} loop has stopped turning" for name in health.stalled(stall)])

    async def readyz(_request: web.Request) -> web.Response:
        missing = [f"waiting for {name}" for name in health.missing()]
        return _answer(missing or ([] if working() else ["starting or stopping"]))

    async def scrape(_request: web.Request) -> web.Response:
        async with scraping:
            meters.forget_readings()
            with suppress(TimeoutError):
                async with asyncio.timeout(READING_SECONDS):
                    await asyncio.gather(*(reading(meters) for reading in metrics.readings))
            meters.healthy.labels(service).set(not health.stalled(stall))
            for need in health.needs:
                meters.need_met.labels(service, need.name).set(need.met)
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


def _answer(troubles: list[str]) -> web.Response:
    return web.Response(text="\n".join(troubles or ["ok"]) + "\n", status=503 if troubles else 200)
