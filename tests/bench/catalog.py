"""An agent of many versions, with a trigger on it, and many keys."""

import asyncio
import statistics
import time

import nats

from jurat_bus import subjects
from jurat_client import AsyncClient
from tests.bench.measure import fresh_jurat
from tests.bench.published import apply, event, over_nats, rate, until_heard


async def latency(what, call):
    seconds = []
    for _ in range(11):
        began = time.monotonic()
        await call()
        seconds.append(time.monotonic() - began)
    print(f"  {what}: {statistics.median(seconds) * 1000:.0f} ms (median of 11)", flush=True)


async def measure(jurat, env, count):
    def deployments(revisions, **more):
        return [event("AgentDeployed", agent="bot", revision=f"r{n}", **more) for n in revisions]

    async def read(listing):
        assert len([each async for each in listing]) >= count

    async with (
        await nats.connect(env["JURAT_NATS_URL"]) as bus,
        AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client,
    ):
        apply(jurat, 1, triggers=["bot@prod"])
        with rate(count, "deployments over NATS, a version each"):
            await until_heard(bus, subjects.agent("bot"), count, over_nats(bus, deployments(range(count))))
        await client.catch_up()
        await latency("choose a version", lambda: client.agent("bot@2"))
        await latency("list them all", lambda: read(client.agent_versions("bot")))
        moves, began = deployments(range(50), label="prod"), time.monotonic()
        await until_heard(bus, subjects.execution("*", "launched"), len(moves), over_nats(bus, moves))
        print(f"  50 moves of a label, to the last triggered launch: {time.monotonic() - began:.2f} s")

        with rate(count, "keys made, 20 at a time"):
            for _ in range(count // 20):
                made = await asyncio.gather(*(client.create_key("ci", "viewer") for _ in range(20)))
        await latency("list them all", lambda: read(client.keys()))
        async with AsyncClient(env["JURAT_URL"], made[0].key) as viewer:
            await latency("a request with one", lambda: viewer.agent("bot"))


def main():
    for count in (100, 1000):
        with fresh_jurat() as jurat, jurat.up() as env:
            asyncio.run(measure(jurat, env, count))
