"""Runs published over NATS, each to its own verdict by exact checks; and the same runs imported from files."""

import asyncio
import json
import time

import nats

from tests.bench.measure import fresh_jurat, timed
from tests.support.projects import project, said, used_tool

CHAT = [{"role": "user", "content": "Refund me"}, *used_tool("refund", "{}", "done"), *said("Refunded.")]
SCENARIOS = [{"id": "s", "evaluations": [{"id": "refunded", "check": {"tool_called": "refund"}}]}]


async def publish(url, count):
    client, data = await nats.connect(url), {"experiment": "exp", "scenario": "s", "agent": "bot", "transcript": CHAT}
    finished = await client.subscribe("jurat.events.execution.*.finished")
    began = time.monotonic()
    for n in range(count):
        event = {"specversion": "1.0", "id": str(n), "source": "bench", "type": "jurat.RunCompleted.v1", "data": data}
        await client.publish("jurat.inbox.bench", json.dumps(event).encode())
    for _ in range(count):
        assert json.loads((await finished.next_msg(60)).data)["data"]["verdict"] == "pass"
    await client.close()
    return time.monotonic() - began


def main(count=3000):
    with fresh_jurat() as jurat, jurat.up() as env:
        jurat.json("apply", jurat.write(project(SCENARIOS, {"id": "bot", "kind": "external"})))
        seconds = asyncio.run(publish(env["JURAT_NATS_URL"], count))
        print(f"{count:,} published runs in {seconds:.1f} s: {count / seconds:.0f} a second")

        (jurat.folder / "runs").mkdir()
        for n in range(count):
            jurat.write(CHAT, f"runs/{n}.json")
        seconds, _, _ = timed(jurat, "runs", "import", "runs", "--experiment=exp", "--scenario=s", "--agent=bot")
        print(f"{count:,} imported files in {seconds:.1f} s: {count / seconds:.0f} a second")
