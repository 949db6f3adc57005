"""A rebuild from a real log, then the read API with that execution copied by SQL to 1,000,000 evaluation results."""

import asyncio
import json
import time

import httpx

from jurat_client import Client
from jurat_views.database import open_database
from tests.bench.measure import fresh_jurat
from tests.bench.provider import provider
from tests.support.projects import project

SLOTS, COPIES = 2000, 99
CHECKS = [{"id": f"e{n}", "check": {"not_contains": "7:" if n == 0 else "zebra"}} for n in range(5)]
COPY = """
insert into executions
select 'copy' || n, sequence + n * 100000, experiment, agents, status, verdict, launched_at, document
from executions, generate_series(1, {0}) as n;
insert into runs
select position + n * 100000000000, 'copy' || n, experiment, scenario, agent, agent_version,
    repetition, launched_at, status, verdict, document
from runs, generate_series(1, {0}) as n;
insert into results
select (jsonb_populate_record(results, jsonb_build_object('position', position + n * 100000000000000))).*
from results, generate_series(1, {0}) as n;
analyze
"""


async def copy(home):
    password, port = (json.loads((home / name).read_text())["postgres"] for name in ("credentials.json", "ports.json"))
    url = f"postgresql://jurat:{password}@127.0.0.1:{port}/postgres"
    async with open_database(url, 1) as database, database.connection() as connection:
        await connection.execute(COPY.format(COPIES))


def p95(http, path):
    times = []
    for _ in range(40):
        began = time.monotonic()
        http.get(path).raise_for_status()
        times.append(time.monotonic() - began)
    return 1000 * sorted(times)[37]


def main():
    with provider() as env, fresh_jurat(**env) as jurat, jurat.up() as stack:
        scenarios = [{"id": f"c{n}", "prompt": f"Question {n}", "evaluations": CHECKS} for n in range(SLOTS // 4)]
        id = jurat.json("run", jurat.write(project(scenarios, concurrency=64, repetitions=4)), code=1)["data"][0]["id"]
        began = time.monotonic()
        events = Client(stack["JURAT_URL"], stack["JURAT_API_KEY"]).rebuild().read_models
        print(f"rebuild of {events:,} events: {events / (time.monotonic() - began):,.0f} a second", flush=True)

        asyncio.run(copy(jurat.home))
        paths = (
            *("executions", "executions?agent=bot&version=1", f"executions/{id}", f"executions/{id}/slots"),
            *(f"executions/{id}/slots?verdict=fail", "runs", "runs?verdict=none", "runs?status=error"),
            *(
                "runs?scenario=c77",
                "runs?agent=bot&version=2",
                "runs?until=2020-01-01",
                f"runs/{id}-7",
                f"runs/{id}-7/events",
            ),
            *(
                "scores",
                "verdicts",
                "agents/bot/versions",
                "experiments",
                "experiments/exp",
                "experiments/exp/failing-evaluations",
            ),
            f"executions/{id}/outcomes",
        )
        headers = {"Authorization": f"Bearer {stack['JURAT_API_KEY']}"}
        with httpx.Client(base_url=f"{stack['JURAT_URL']}/v1", headers=headers, timeout=60) as http:
            for path in paths:
                print(f"  {path.replace(id, 'ID')}: p95 {p95(http, path):.1f} ms", flush=True)
