"""Runs made elsewhere, each judged by an exact check; and the webhooks, the feed and the retention that follow."""

import asyncio
import json
import time
from contextlib import contextmanager
from uuid import uuid4

import nats
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from jurat_bus import subjects
from jurat_client import AsyncClient
from tests.bench.measure import fresh_jurat
from tests.support.projects import project, said, used_tool

CHAT = [{"role": "user", "content": "Refund me"}, *used_tool("refund", "{}", "done"), *said("Refunded.")]
CHECK = {"id": "refunded", "check": {"tool_called": "refund"}}


@contextmanager
def rate(count, what):
    began = time.monotonic()
    yield
    print(f"{count:,} {what}: {count / (time.monotonic() - began):,.0f} a second", flush=True)


def event(kind, **data):
    return {"specversion": "1.0", "id": uuid4().hex, "source": "bench", "type": f"jurat.{kind}.v1", "data": data}


def runs(count, scenario):
    place = {"experiment": "exp", "scenario": scenario, "agent": "bot"}
    return [event("RunCompleted", transcript=CHAT, **place) for _ in range(count)]


def apply(jurat, scenarios, **more):
    checked = [{"id": f"s{n}", "prompt": "Refund me", "evaluations": [CHECK]} for n in range(scenarios)]
    jurat.json("apply", jurat.write(project(checked, {"id": "bot", "kind": "external"}, **more)))


async def over_nats(bus, events):
    for each in events:
        await bus.publish(subjects.inbox("bench"), json.dumps(each).encode())


async def over_http(client, events, senders=16):
    async def send(share):
        for each in share:
            await client.publish_event(each)

    await asyncio.gather(*(send(events[n::senders]) for n in range(senders)))


async def until_heard(bus, subject, count, sending):
    heard = await bus.subscribe(subject)
    await sending
    found = [json.loads((await heard.next_msg(60)).data)["data"] for _ in range(count)]
    await heard.unsubscribe()
    return found


async def measure(jurat, env, count):
    async def judge(what, sending):
        with rate(count, what):
            ended = await until_heard(bus, subjects.execution("*", "finished"), count, sending)
        assert {each["verdict"] for each in ended} == {"pass"}

    async def receive(request):
        delivered.put_nowait(await request.read())
        return web.Response()

    delivered = asyncio.Queue()
    async with (
        RawTestServer(receive) as receiver,
        await nats.connect(env["JURAT_NATS_URL"]) as bus,
        AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client,
    ):
        apply(jurat, 1)
        await judge("runs over NATS", over_nats(bus, runs(count, "s0")))
        await judge("runs over HTTP, 16 at a time", over_http(client, runs(count, "s0")))
        apply(jurat, 20_000)
        await judge("runs over NATS, of the last of 20,000 scenarios", over_nats(bus, runs(count, "s19999")))

        await client.create_webhook(str(receiver.make_url("/")), types=["execution.finished"])
        with rate(count, "such runs, each to its delivered webhook"):
            await over_nats(bus, runs(count, "s0"))
            for _ in range(count):
                await asyncio.wait_for(delivered.get(), 60)

        end = int(await client.cursor())
        with rate(end, "events read from the feed by the client"):
            async for each in client.follow(cursor="0"):
                if int(each.cursor) >= end:
                    break


async def delete_all(env):
    async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
        while await anext(client.executions(limit=1), None):
            await asyncio.sleep(0.1)


def main(count=500):
    with fresh_jurat(JURAT_WEBHOOK_ALLOW_PRIVATE="true") as jurat:
        with jurat.up() as env:
            asyncio.run(measure(jurat, env, count))
            (jurat.folder / "runs").mkdir()
            for n in range(count):
                jurat.write(CHAT, f"runs/{n}.json")
            with rate(count, "runs by `jurat runs import`, a file each"):
                jurat.json("runs", "import", "runs", "--experiment=exp", "--scenario=s0", "--agent=bot")
        jurat.env["JURAT_RETENTION_DAYS"] = "0.000001"
        with rate(4 * count + 1, "executions deleted by retention, the stack's start included"), jurat.up() as env:
            asyncio.run(delete_all(env))
