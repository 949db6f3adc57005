"""How long each page takes to answer with executions of 100,000 slots: a few real runs, copied to the rest by SQL."""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx

from jurat_bus.log import now
from jurat_domain.events import ExecutionFinished
from jurat_domain.figures import AgentFigures
from jurat_domain.scoring import Counts
from jurat_views.database import open_database
from tests.support import servers
from tests.support.cluster import ADMIN_KEY, Cluster
from tests.support.projects import checked, project, script
from tests.support.waiting import free_port

SLOTS = 100_000
WORKERS = ("scheduler", "runner", "judge", "verdict")

# One slot in ten fails.
FILL = """
with model as (
    select position as first, document::jsonb as run from runs where execution = $1 order by position limit 1
),
filled as (
    update runs set status = 'completed', verdict = case when position % 10 = 9 then 'fail' else 'pass' end,
        document = (
            case when position % 10 = 9
                then jsonb_set(run, '{evaluation_results,0,outcome}', '"failed"') || '{"verdict": "fail", "score": 0}'
                else run end
            || jsonb_build_object('run_id', $1 || '-' || position - first)
            || jsonb_build_object('scenario', scenario, 'repetition', repetition)
        )::json
    from model where execution = $1 returning position, experiment, scenario, verdict
)
insert into results select position * 1000, experiment, scenario, 'e0', true, false from filled where verdict = 'fail'
"""


async def filled_execution(cluster, connection, experiment):
    id = (await cluster.http.post("/executions", json={"experiment": experiment})).json()["id"]
    await cluster.start(*WORKERS)
    while (await cluster.http.get(f"/runs/{id}-0")).json().get("verdict") is None:
        await asyncio.sleep(0.1)
    await cluster.stop(*WORKERS)
    counts = Counts(total=SLOTS, passed=SLOTS * 9 // 10, failed=SLOTS // 10)
    figures = {"verdict": "partial", "pass_rate": 90, "counts": counts}
    agent = AgentFigures(id="script", version=1, selector="script", interval=(89, 91), pass_k=0, **figures)
    identity = {"execution": id, "experiment": experiment, "at": now(), "launched_at": now(), "all_scenarios": True}
    await cluster.log.append(ExecutionFinished(status="finished", agents=[agent], **identity, **figures))
    await cluster.client.catch_up()
    await connection.execute(FILL, id)
    return id


async def time_pages(cluster, paths):
    async with httpx.AsyncClient(base_url=cluster.url, timeout=120) as http:
        await http.post("/sign-in", data={"key": ADMIN_KEY})
        print("| Page | First, ms | Median of the next 5, ms |")
        for name, path in paths.items():
            times = []
            for _ in range(6):
                began = time.monotonic()
                status = (await http.get(path)).status_code
                times.append(1000 * (time.monotonic() - began))
            fault = "" if status == 200 else f" ANSWERED {status}"
            print(f"| {name} | {times[0]:.0f} | {median(times[1:]):.0f} |{fault}", flush=True)


async def measure(cluster):
    await cluster.start("api", "projector")
    for name, count in (("wide", 20_000), ("deep", 1)):
        scenarios = [checked(id=f"s{n}")[0] for n in range(count)]
        await cluster.apply(project(scenarios, script("print(1)"), id=name, repetitions=SLOTS // count, concurrency=1))
    async with open_database(os.environ["JURAT_POSTGRES_URL"], 1) as database, database.connection() as connection:
        base, wide, deep = [await filled_execution(cluster, connection, name) for name in ("wide", "wide", "deep")]
        await connection.execute("analyze")

    paths = {path: path for path in ("/", "/executions", "/agents", "/schedules", "/keys", "/webhooks", "/rejections")}
    for shape, name, id in (("20,000 × 5", "wide", wide), ("1 × 100,000", "deep", deep)):
        paths |= {f"experiment, {shape}": f"/experiments/{name}", f"run, {shape}": f"/runs/{id}-0"}
        for query in ("", "cursor=99000", "verdict=fail", "verdict=fault", "agent=script@1", "scenario=s0"):
            paths[f"execution, {shape} {query}"] = f"/executions/{id}?{query}"
    await time_pages(cluster, paths | {"compare, 20,000 × 5": f"/compare?base={base}&new={wide}"})


async def on_cluster(folder, port):
    cluster = Cluster(folder, f"http://127.0.0.1:{port}")
    await cluster.open()
    try:
        await measure(cluster)
    finally:
        await cluster.close()


def main():
    with tempfile.TemporaryDirectory() as folder, servers.embedded(Path(folder)) as env:
        port = free_port()
        settings = {"PORT": str(port), "ADMIN_KEY": ADMIN_KEY, "PROGRAMS": "unconfined", "GRACE": "0"}
        with patch.dict(os.environ, env | {f"JURAT_{name}": value for name, value in settings.items()}):
            asyncio.run(on_cluster(Path(folder), port))
