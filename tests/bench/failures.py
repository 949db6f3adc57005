"""The failures of a window of 100,000 runs, of which 10,000 failed, each for a reason of its own."""

import asyncio
import statistics
import time
from pathlib import Path

from jurat_client import Client
from tests.bench.measure import fresh_jurat
from tests.bench.reads import run_sql
from tests.support.model import ScriptedModel, verdict
from tests.support.projects import cases, project


def measure(what, client):
    times = []
    for _ in range(21):
        began = time.monotonic()
        found = client.failures("exp", since="24h")
        times.append(1000 * (time.monotonic() - began))
    runs = f"{found.failures:,} failures of {found.counts.total:,} runs"
    print(f"  {runs}, {what}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def main():
    with ScriptedModel().serving() as model, fresh_jurat(**model.env) as jurat, jurat.up() as env:
        model.judge = lambda request: verdict("no") if "Question 7" in request.text else verdict("yes", ["You said"])
        jurat.json("run", jurat.write(project(cases(10))), code=1)
        asyncio.run(run_sql(jurat.home, Path(__file__).with_suffix(".sql").read_text()))
        with Client(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
            measure("none rejudged", client)
            client.wait(client.rejudge(next(client.executions()).id).id)
            measure("one execution rejudged", client)
