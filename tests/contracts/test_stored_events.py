import asyncio
import json

import pytest

from jurat_bus import subjects
from jurat_bus.envelope import Envelope, serialize
from tests.contracts import stored

each_line = pytest.mark.parametrize("line", stored.lines(), ids=lambda line: line["event"]["type"])


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, item in items for leaf in leaves(item, (*path, key))}


def test_every_type_has_a_stored_event():
    assert not stored.missing(), stored.__doc__


@each_line
def test_a_stored_event_keeps_its_fields_and_its_subject(line):
    event = Envelope(json.dumps(line["event"]).encode()).open()
    assert leaves(line["event"]["data"]) - leaves(json.loads(serialize(event).body)["data"]) == set()
    assert subjects.of(event) == line["subject"]


async def test_the_stored_events_project(idle):
    lines = stored.lines()
    for line in lines:
        subject = subjects.APPEND + line["subject"].removeprefix(subjects.EVENTS)
        await idle.log.stream.client.jetstream().publish(subject, json.dumps(line["event"]).encode())
    async with asyncio.timeout(30):
        await idle.start("api", "projector")
    assert (await idle.client.catch_up()).read_models == len(lines)

    def data(name):
        return [line["event"]["data"] for line in lines if line["event"]["type"] == f"jurat.{name}.v1"]

    shown = {e.id: e.verdict async for e in idle.client.executions()}
    assert shown == {e["execution"]: e["verdict"] for e in data("ExecutionFinished")}
    for computed in data("VerdictComputed"):
        assert (await idle.client.run(computed["run_id"])).verdict == computed["verdict"]
    assert {r.cause async for r in idle.client.rejections()} == {e["cause"] for e in data("EventRejected")}
