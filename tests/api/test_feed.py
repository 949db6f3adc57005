"""The event feed."""

import asyncio
import json

from jurat_api.routes import feed
from jurat_bus.log import now
from jurat_domain.events import RunCompleted
from jurat_domain.record import Said
from tests.support.projects import checked, project

SSE = {"Accept": "text/event-stream"}


async def read(cluster, headers=None, **query):
    return (await cluster.http.get("/events", params=query, headers=headers)).raise_for_status().json()


async def viewer(cluster):
    key = await cluster.client.create_key("reader", "viewer")
    return key, {"Authorization": f"Bearer {key.key}"}


async def end_run(cluster, slot, text="x"):
    await cluster.log.append(RunCompleted(at=now(), run_id=f"a-{slot}", record=[Said(type="message", text=text)]))


async def test_pages_give_each_event_once_in_order_and_filter(cluster):
    first, _ = await cluster.run(project(checked()))
    await cluster.run(project(checked()))
    whole, paged, page = await read(cluster), [], {"next_cursor": "0", "at_end": False}
    while not page["at_end"]:
        page = await read(cluster, cursor=page["next_cursor"], limit=3)
        assert len(page["data"]) <= 3
        paged += page["data"]
    assert paged == whole["data"]
    assert [int(event["cursor"]) for event in paged] == list(range(1, await cluster.log.head() + 1))
    assert await read(cluster, cursor=page["next_cursor"]) == page | {"data": []}
    (verdict,) = (await read(cluster, type="jurat.VerdictComputed.v1", execution=first.id))["data"]
    assert (verdict["specversion"], verdict["data"]["run_id"]) == ("1.0", f"{first.id}-0")


async def test_a_wait_from_now_ends_with_the_next_event(idle):
    await idle.start("api", "projector")
    await end_run(idle, 0)
    start = await read(idle, cursor="now")
    waiting = asyncio.create_task(read(idle, cursor=start["next_cursor"], wait=20))
    await asyncio.sleep(0.2)
    await end_run(idle, 1)
    assert (start["data"], [event["data"]["run_id"] for event in (await waiting)["data"]]) == ([], ["a-1"])


async def test_large_events_come_whole_in_bounded_pages_or_are_marked(idle):
    await idle.start("api", "projector")
    for slot in range(3):
        await end_run(idle, slot, "x" * 1_500_000)
    page = await read(idle)
    assert [(len(e["data"]["record"][0]["text"]), "dataref" in e) for e in page["data"]] == [(1_500_000, False)] * 2
    await idle.log.blobs.stream.js.purge_stream("JURAT_BLOBS")
    (last,) = (await read(idle, cursor=page["next_cursor"]))["data"]
    assert last["dataref"] and "record" not in last["data"]


async def test_keys_are_for_admins_and_bad_queries_are_refused(idle):
    await idle.start("api", "projector")
    _, headers = await viewer(idle)
    assert [event["type"] for event in (await read(idle))["data"]] == ["jurat.KeySaved.v1"]
    assert (await read(idle, headers))["data"] == []
    assert (await idle.http.get("/events?type=jurat.KeySaved.v1", headers=headers)).status_code == 403
    for query in ("type=verdict", "cursor=99", "cursor=x", "execution=*", "wait=21", "typ=x"):
        assert (await idle.http.get(f"/events?{query}")).status_code == 422, query


async def test_a_stream_resumes_keeps_alive_and_ends_with_its_key(idle, monkeypatch):
    monkeypatch.setattr(feed, "KEEP_ALIVE", 0)
    await idle.start("api", "projector")
    await end_run(idle, 0)
    await end_run(idle, 1, "two\n\nid: 9")
    key, headers = await viewer(idle)
    lines = []
    async with idle.http.stream("GET", "/events?cursor=now", headers=headers | SSE | {"Last-Event-ID": "1"}) as stream:
        async for line in stream.aiter_lines():
            lines.append(line)
            if line == ": keep-alive":
                await idle.client.revoke_key(key.id)
                await end_run(idle, 2)
    (data,) = [line for line in lines if line.startswith("data: ")]
    assert (lines[lines.index(data) - 1], json.loads(data[6:])["data"]["run_id"]) == ("id: 2", "a-1")
