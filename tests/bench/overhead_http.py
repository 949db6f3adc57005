"""From a run's start to its ending, for a chat endpoint on loopback that answers at once, one run at a time."""

import asyncio
from statistics import median

from tests.bench.measure import fresh_jurat
from tests.bench.overhead_python import _gaps
from tests.bench.provider import provider
from tests.support.projects import checked, project


def main(count=200):
    with provider() as model, fresh_jurat() as jurat, jurat.up() as env:
        agent = {"id": "idle", "kind": "http", "url": model["OPENAI_BASE_URL"]}
        file = jurat.write(project(checked(), agent, repetitions=count, concurrency=1))
        gaps = asyncio.run(_gaps(jurat, env["JURAT_NATS_URL"], file))
    assert len(gaps) == count
    print(f"median of {count} runs: {median(gaps) * 1000:.1f} ms")
