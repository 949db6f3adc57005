"""A rebuild from a real log, then every GET of the API with its executions copied by SQL to 1,000,000 results."""

import asyncio
import json
import time
from datetime import timedelta
from pathlib import Path

import httpx

from jurat_client import Client
from jurat_views.database import open_database
from tests.bench.measure import fresh_jurat
from tests.bench.provider import provider
from tests.support.projects import BOT, cases, project, used_tool

GOAL, TIMES, LISTED = 25, 20, 100

HISTORY = [
    *("", "cursor={deep}", "experiment=exp", "experiment=rare-7", "agent=bot", "agent=rare-7", "agent=nobody"),
    *("version=1", "version=2", "agent=bot&version=2", "experiment=live&agent=rival", "verdict=pass", "verdict=none"),
    *("since={early}", "since={late}", "until={early}", "until={late}", "since={early}&until={middle}&agent=rival"),
    *("experiment=live&verdict=fail", "experiment=old-exp", "agent=old-bot", "agent=old-bot&version=1"),
    *("experiment=live&agent=solo", "experiment=old-live&verdict=pass", "agent=old-solo&cursor={deep}"),
]
RUNS = ["status=completed", "status=error", "status=pending", "scenario=case-77", "scenario=case-7&verdict=pass"]
QUERIES = {
    "/agents": ["", "cursor=50"],
    "/agents/{selector}": [""],
    "/agents/{id}/versions": [""],
    "/experiments": ["", "cursor=150"],
    "/experiments/{id}": [""],
    "/experiments/{id}/export": [""],
    "/experiments/{id}/agreement": [""],
    "/experiments/{id}/failing-evaluations": ["", "cursor=400"],
    "/experiments/{id}/failures": [""],
    "/experiments/{id}/labelled-runs": [""],
    "/experiments/{id}/review": [
        *("", "cursor={deep}000", "only=failed", "only=split", "only=labelled"),
        *("scenario=case-77", "scenario=none", "evaluation=e0", "evaluation=expectation"),
    ],
    "/executions": [*HISTORY, "status=finished", "status=running"],
    "/executions/{id}": [""],
    "/executions/{id}/slots": ["", "cursor={slot}", "agent=rival", "verdict=fail", "verdict=none", *RUNS],
    "/executions/{id}/outcomes": [""],
    "/executions/{id}/comparison": ["new={copy}"],
    "/executions/{id}/tags": [""],
    "/executions/{id}/rows": ["", "cursor={slot}"],
    "/executions/{id}/export": [""],
    "/runs": [*HISTORY, *RUNS, "agent=rare-7&verdict=pass", "agent=solo&verdict=fail"],
    "/runs/{id}": [""],
    "/runs/{id}/events": [""],
    "/scores": HISTORY,
    "/verdicts": ["", "cursor=7500", "experiment=exp", "experiment=live", "agent=rival"],
    "/events": ["", "cursor=15000", "cursor=now", "execution={executions}", "type=jurat.EvaluationLabelled.v1"],
    "/positions": [""],
    "/projects": [""],
    "/rejections": [""],
    "/keys": [""],
    "/schedules": [""],
    "/schedules/{id}": [""],
    "/schedules/{id}/history": [""],
    "/webhooks": [""],
    "/webhooks/{id}/deliveries": [""],
}


def large_project():
    """`exp` has 2,000 slots. Its checks fail in one scenario in ten, and each of three more in one run in ten."""
    checks = [{"id": f"e{n}", "check": {"not_contains": text}} for n, text in enumerate(("7:", "1, ", "2, ", "3, "))]
    made = project(cases(500, evaluations=checks), BOT, BOT | {"id": "rival"}, concurrency=64, repetitions=2)
    one = cases(1, evaluations=[check | {"check": {"matches": "."}} for check in checks])
    for experiment, agent in [("live", "solo"), *((f"rare-{n}",) * 2 for n in range(LISTED))]:
        for part, items in project(one, BOT | {"id": agent}, id=experiment).items():
            made[part] += items
    schedules = [{"id": f"rare-{n}", "cron": "0 3 1 6 *", "experiments": [f"rare-{n}"]} for n in range(LISTED)]
    return made | {"schedules": schedules}


def furnish(jurat, client, http, receiver):
    """A full page of every list. Returns what the addresses need."""
    jurat.json("apply", jurat.write(large_project()))
    hook = client.create_webhook(receiver).id
    executions = [client.launch(experiment.id) for experiment in client.experiments()]
    large, *_ = [client.wait(execution.id) for execution in executions]
    client.delete_webhook(hook)
    for n in range(LISTED):
        client.run_schedule("rare-0")
        client.create_key(f"person-{n}", "viewer")
        client.create_webhook(receiver, experiment="exp")
        client.set_label(f"{large.id}-{n * 20}", "expectation", right=n % 5 > 0)
        http.post("/events", json={"specversion": "1.0", "type": "unknown", "source": "ci", "id": str(n)})
    minutes = {"early": 1000, "middle": 10_000, "late": 19_000}
    times = {name: f"{large.launched_at + timedelta(minutes=n):%FT%TZ}" for name, n in minutes.items()}
    ids = {"agents": "bot", "experiments": "exp", "executions": large.id, "runs": f"{large.id}-7"}
    slot = http.get(f"/executions/{large.id}/slots?limit=1000").json()["next_cursor"]
    return times | ids | {"schedules": "rare-0", "webhooks": hook, "slot": slot}


async def run_sql(home, script):
    password, port = (json.loads((home / name).read_text())["postgres"] for name in ("credentials.json", "ports.json"))
    url = f"postgresql://jurat:{password}@127.0.0.1:{port}/postgres"
    async with open_database(url, 1) as database, database.connection() as connection:
        await connection.execute(script)


def p95(http, path, query, names):
    """In milliseconds. Each comparison is of a pair that was not compared before."""
    id, deep, times = names.get(path.split("/")[1]), 1_000_500 * (1 if path == "/executions" else 1_000_000), []
    for n in range(1, TIMES + 1):
        address = f"{path}?{query}".format(id=id, selector=id, deep=deep, copy=f"copy{220 * n}", **names)
        began = time.monotonic()
        http.get(address).raise_for_status()
        times.append(1000 * (time.monotonic() - began))
    return sorted(times)[round(0.95 * TIMES) - 1]


def time_reads(http, names):
    paths = http.get(http.base_url.join("/openapi.json")).json()["paths"]
    missing = {path.removeprefix("/v1") for path, methods in paths.items() if "get" in methods} - QUERIES.keys()
    assert not missing, f"not timed: {missing}"
    for path, queries in QUERIES.items():
        times = {query: p95(http, path, query, names) for query in queries}
        print(f"{path}: p95 {max(times.values()):.1f} ms, the worst of {len(times)}", flush=True)
        for query in (query for query in queries if query and times[query] > GOAL):
            print(f"    past {GOAL} ms: {query}, {times[query]:.1f} ms")


def time_long_record(client, http):
    steps = used_tool("read", "{}", "a line of the file. " * 200) * 5000
    run = client.publish_run(steps, experiment="rare-1", scenario="case-0", agent="rare-1")
    client.wait(run.execution)
    began = time.monotonic()
    http.get(f"/runs/{run.run_id}/events").raise_for_status()
    first = 1000 * (time.monotonic() - began)
    later = p95(http, "/runs/{id}/events", "cursor=9000", {"runs": run.run_id})
    print(f"a record of 20 MB: first page {first:.0f} ms, then p95 {later:.1f} ms")


def main():
    webhooks = {"JURAT_WEBHOOK_ALLOW_PRIVATE": "1"}
    with provider() as env, fresh_jurat(**env, **webhooks) as jurat, jurat.up() as stack:
        url, key = stack["JURAT_URL"], stack["JURAT_API_KEY"]
        http = httpx.Client(base_url=f"{url}/v1", headers={"Authorization": f"Bearer {key}"}, timeout=60)
        with http, Client(url, key) as client:
            names = furnish(jurat, client, http, receiver=env["OPENAI_BASE_URL"])
            began = time.monotonic()
            events = client.rebuild().read_models
            print(f"rebuild of {events:,} events: {events / (time.monotonic() - began):,.0f} a second", flush=True)
            asyncio.run(run_sql(jurat.home, Path(__file__).with_suffix(".sql").read_text()))
            time_reads(http, names)
            time_long_record(client, http)
