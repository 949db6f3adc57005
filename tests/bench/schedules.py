"""From the instant at which 1,000 schedules are all due to their firings and launches. It waits for a full minute."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import nats

from jurat_bus import subjects
from tests.bench.measure import fresh_jurat
from tests.bench.provider import provider
from tests.support.projects import checked, project


async def _delays(jurat, url, count):
    instant = (datetime.now(UTC) + timedelta(seconds=65)).replace(second=0, microsecond=0)
    cron = f"{instant.minute} {instant.hour} * * *"
    schedules = [{"id": f"s{n}", "cron": cron, "experiments": ["exp"]} for n in range(count)]
    await asyncio.to_thread(jurat.json, "apply", jurat.write(project(checked()) | {"schedules": schedules}))
    assert datetime.now(UTC) < instant
    delays = {"jurat.ScheduleFired.v1": [], "jurat.ExecutionLaunched.v1": []}

    async def hear(message):
        delays[json.loads(message.data)["type"]].append((datetime.now(UTC) - instant).total_seconds())

    async with await nats.connect(url) as bus, asyncio.timeout(180):
        for subject in (subjects.schedule("*"), subjects.execution("*", "launched")):
            await bus.subscribe(subject, cb=hear)
        while min(map(len, delays.values())) < count:
            await asyncio.sleep(0.1)
    return delays


def main(count=1000):
    with provider() as model, fresh_jurat(**model) as jurat, jurat.up() as env:
        for kind, delays in asyncio.run(_delays(jurat, env["JURAT_NATS_URL"], count)).items():
            assert len(delays) == count
            print(f"last of {count} {kind} heard after {max(delays):.2f} s")
