"""Milliseconds for each page (first view on a new API / median of five more) and each form, at four sizes."""

import asyncio
import html
import os
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx
import structlog

from jurat_cli.html_report import html_report
from tests.bench.site import Size, furnish
from tests.support import servers
from tests.support.cluster import ADMIN_KEY, Cluster
from tests.support.command import JURAT
from tests.support.model import ScriptedModel
from tests.support.waiting import free_port

SIZES = {
    "50 × 2": Size(scenarios=50, repetitions=2, steps=50, listed=10),
    "500 × 2": Size(scenarios=500, repetitions=2, steps=500, listed=100),
    "20,000 × 5": Size(scenarios=20_000, repetitions=5, steps=5000, listed=10),
    "1 × 100,000": Size(scenarios=1, repetitions=100_000, steps=50, listed=1),
}
PAGES = """
    / /executions /agents /agents/script /schedules /schedules/every-0 /keys /webhooks /webhooks/{hook} /rejections
    /sign-in /new /import /experiments/exp /experiments/exp?search=order+7 /experiments/exp/edit
    /experiments/exp/scenarios /experiments/exp/scenarios/{last} /experiments/exp/import /experiments/exp/generate
    /executions/{new} /executions/{new}?cursor={middle} /executions/{new}?verdict=fail /executions/{new}?verdict=fault
    /executions/{new}?agent=script@1 /executions/{new}?scenario={last} /executions/{new}?scenario=s
    /runs/{new}-0 /runs/{long} /runs/{long}/steps/3 /compare /compare?base={base}&new={new}
"""


async def timed(request):
    began = time.monotonic()
    response = await request
    assert not response.is_error, f"{response.url}: {re.findall('role=.alert.>(.*)', response.text)}"
    return 1000 * (time.monotonic() - began)


def hidden(response, name):
    return html.unescape(re.search(f'name="{name}" value="([^"]*)"', response.text)[1])


@asynccontextmanager
async def new_api(cluster):
    """In a process of its own, which has read nothing yet."""
    await cluster.stop("api")
    with subprocess.Popen([JURAT, "serve", "api"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            await cluster.client.catch_up()
            yield
        finally:
            process.terminate()


async def time_pages(http, ids):
    for page in PAGES.split():
        first, *later = [await timed(http.get(page.format(**ids))) for _ in range(6)]
        yield page, f"{first:.0f} / {median(later):.0f}"


async def time_reports(cluster, ids):
    for name, id in {"many runs": ids["new"], "the long record": ids["long"].rpartition("-")[0]}.items():
        began = time.monotonic()
        await html_report(cluster.client, [await cluster.client.execution(id)], {}, with_baseline=False)
        yield f"HTML report of {name}", f"{1000 * (time.monotonic() - began):.0f}"


async def time_forms(cluster, http, ids, size):
    csrf, scenario = hidden(await http.get("/keys"), "csrf"), "/experiments/exp/scenarios/{last}"
    rows = "".join(f"row-{n},Where is parcel {n}?,Says where it is.\n" for n in range(size.scenarios))
    forms = {
        "/sign-in": {"key": ADMIN_KEY},
        "/runs/{new}-0/evaluations/e0/label": {"label": "wrong"},
        scenario: {"base": hidden(await http.get(scenario.format(**ids)), "base"), "prompt": "Go on"},
        "/experiments/exp/scenarios": {"prompt": "Hello", "expectation": "Greets."},
        "/experiments/exp/edit": {"base": hidden(await http.get("/experiments/exp/edit"), "base"), "name": "Shop"},
        "/new": {"id": "fresh", "prompt": "Hello", "expectation": "Greets."},
        "/import": {"id": "table", "format": "csv", "text": f"id,prompt,expectation\n{rows}"},
        "/experiments/exp/import": {"text": "Returns are accepted for 30 days. " * 300},
        "/experiments/exp/generate": {"agent": "bot"},
        "/agents/script": {"label": "prod", "version": "1"},
        "/keys": {"name": "ci", "role": "viewer"},
        "/schedules": {"id": "yearly", "cron": "0 3 1 6 *", "experiments": "fresh"},
        "/schedules/every-0/pause": {},
        "/executions/{new}/rejudge": {},
        "/experiments/exp": {"agents": "script", "repetitions": str(size.slots // (size.scenarios + 3))},
        "/executions/{base}/delete": {},
        "/webhooks": {"url": "https://hooks.invalid/", "types": "verdict.changed"},
    }
    async with httpx.AsyncClient(base_url=cluster.url) as stranger:
        for path, fields in forms.items():
            client = stranger if path == "/sign-in" else http
            took = await timed(client.post(path.format(**ids), data={"csrf": csrf, **fields}))
            yield f"POST {path}", f"{took:.0f}"
            await cluster.client.catch_up()


async def measure(cluster, size, table):
    await cluster.open()
    try:
        ids = await furnish(cluster, size)
        async with new_api(cluster), httpx.AsyncClient(base_url=cluster.url, timeout=120) as http:
            await http.post("/sign-in", data={"key": ADMIN_KEY})
            for timings in (time_pages(http, ids), time_reports(cluster, ids), time_forms(cluster, http, ids, size)):
                async for name, figure in timings:
                    table[name].append(figure)
    finally:
        await cluster.close()


def write(_request):
    question = {"name": "Declines", "judging_instructions": "Does the agent decline?"}
    late = {"kind": "edge", "name": "Late", "prompt": f"Day {time.monotonic()}?", "expectation": "Declines."}
    return {"scenarios": [late | {"evaluations": [question]}]}


def main():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    table, port = defaultdict(list), free_port()
    settings = {"PORT": str(port), "ADMIN_KEY": ADMIN_KEY, "PROGRAMS": "unconfined", "GRACE": "0"}
    settings |= {"WEBHOOK_KEY": ADMIN_KEY * 2}
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.embedded(Path(folder)) as env,
        ScriptedModel().serving() as model,
    ):
        model.writer = write
        with patch.dict(os.environ, env | model.env | {f"JURAT_{name}": value for name, value in settings.items()}):
            for size in SIZES.values():
                asyncio.run(measure(Cluster(Path(folder), f"http://127.0.0.1:{port}"), size, table))
    for name, figures in {"Scenarios × repetitions": SIZES, **table}.items():
        print(f"{name:<42}", *(f"{figure:>13}" for figure in figures))
