"""From a run's start to its ending, for a Python function that does nothing, one run at a time."""

import asyncio
import json
from datetime import datetime
from statistics import median

import nats

from jurat_bus import subjects
from tests.bench.measure import fresh_jurat
from tests.support.projects import checked, project


async def _gaps(jurat, url, file):
    times = {"RunStarted": {}, "RunCompleted": {}}

    async def note(message):
        event = json.loads(message.data)
        if (kind := event["type"].split(".")[1]) in times:
            times[kind][event["data"]["run_id"]] = datetime.fromisoformat(event["time"])

    async with await nats.connect(url) as connection:
        await connection.subscribe(subjects.ALL, cb=note)
        await asyncio.to_thread(jurat.json, "run", file)
    return [(end - times["RunStarted"][run]).total_seconds() for run, end in times["RunCompleted"].items()]


def main(count=100):
    with fresh_jurat() as jurat, jurat.up() as env:
        jurat.write("def run(prompt): return 'ok'", "idle.py")
        agent = {"id": "idle", "kind": "python", "function": "idle:run"}
        file = jurat.write(project(checked(), agent, repetitions=count, concurrency=1))
        gaps = asyncio.run(_gaps(jurat, env["JURAT_NATS_URL"], file))
    assert len(gaps) == count
    print(f"median of {count} runs: {median(gaps) * 1000:.1f} ms")
