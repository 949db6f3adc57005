"""Selecting and counting by tag among 20,000 scenarios, which have 5,010 tags between them."""

import asyncio
import time

from jurat_client import AsyncClient
from jurat_domain.project import ApplyRequest
from tests.bench.measure import fresh_jurat
from tests.support.model import ScriptedModel
from tests.support.projects import project, tagged

SCENARIOS = 20_000


async def timed(what, call):
    began = time.monotonic()
    result = await call
    print(f"  {what}: {(time.monotonic() - began) * 1000:.0f} ms", flush=True)
    return result


async def measure(env):
    scenarios = tagged(**{f"s-{n}": [f"topic-{n % 10}", f"ticket-{n // 4}"] for n in range(SCENARIOS)})
    async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
        await client.apply(ApplyRequest(**project(scenarios, concurrency=64)))
        full = (await client.wait((await timed("launch all", client.launch("exp"))).id)).id
        await timed("the 20 worst tags", client.tags(full, limit=20))
        await timed("all tags", client.tags(full))
        await timed("one tag's first slot", anext(client.slots(full, tag="ticket-4999")))
        await timed("a comparison, with all tags", client.compare(full, full))
        for what, options in {
            "the 2,000 that failed": {"failed": True},
            "a tag of 4 scenarios": {"tags": ["ticket-7"]},
            "a tag of 2,000 scenarios": {"tags": ["topic-3"]},
        }.items():
            launched = await timed(f"launch {what}", client.launch("exp", **options))
            await client.wait(launched.id)


def main():
    with ScriptedModel().serving() as model, fresh_jurat(**model.env) as jurat, jurat.up() as env:
        model.agent = lambda request: "bad" if request.text.endswith("7") else "good"
        asyncio.run(measure(env))
