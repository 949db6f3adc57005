"""Replicas of two releases side by side. The newer one is this code with one more version of an event."""

import asyncio
import json
from contextlib import asynccontextmanager
from contextvars import ContextVar

import asyncpg
import pytest

from jurat_bus import envelope, subjects
from jurat_domain.event_types import TYPES, EventType
from jurat_domain.events import EvaluationJudged, ExecutionLaunched, RunCompleted, VerdictComputed
from jurat_domain.refusals import Unavailable
from jurat_views.database import open_database
from jurat_views.releases import require_upgraded
from jurat_views.statements import SCHEMA
from tests.support.projects import cases, checked, project
from tests.support.waiting import eventually

WORKERS = ("scheduler", "runner", "judge", "verdict", "projector")
IS_NEWER = ContextVar("is_newer", default=False)


@pytest.fixture
def newer(monkeypatch, request):
    """Make the tasks that have IS_NEWER set write version 2 of an event, which renames `at`, and read both."""
    kind, name = request.param, f"jurat.{request.param.__name__}.v2"

    class Types(dict):
        def __contains__(self, type_):
            return IS_NEWER.get() if type_ == name else super().__contains__(type_)

    class SecondVersion(EventType):
        def upgrade(self, data):
            return data | {"at": data["when"]}

    def serialize(event, project):
        written = envelope.serialize(event, project)
        if not (IS_NEWER.get() and type(event) is kind):
            return written
        fields = json.loads(written.body) | {"type": name}
        fields["data"]["when"] = fields["data"].pop("at")
        return envelope.Serialized(json.dumps(fields).encode())

    monkeypatch.setattr(envelope, "TYPES", Types(TYPES | {name: SecondVersion(kind, 2)}))
    monkeypatch.setattr("jurat_bus.log.serialize", serialize)


async def start_newer(cluster, *names):
    async def start():
        IS_NEWER.set(True)
        await cluster.start(*names)

    await asyncio.create_task(start())


@pytest.mark.parametrize("newer", [RunCompleted, EvaluationJudged, VerdictComputed], indirect=True)
async def test_a_rolling_upgrade_in_the_middle_of_an_execution_loses_and_repeats_nothing(cluster, model, newer):
    go_on = False

    async def answer(request):
        await eventually(lambda: go_on or int(request.text.split()[-1]) < 4)
        return "Fine."

    async def newer_events():
        return b'.v2"' in await cluster.stored_bytes()

    model.agent = answer
    execution = await cluster.launch(project(cases(16), concurrency=4))
    await eventually(lambda: len(model.calls("agent")) == 8)
    await start_newer(cluster, *WORKERS)
    go_on = True

    # The old replicas stay until the end, and must leave alone what they cannot read.
    ended = await cluster.wait(execution)
    assert (ended.verdict, ended.counts.passed, len(model.calls("agent")), len(model.calls("judge"))) == (
        "pass",
        16,
        16,
        16,
    )
    assert await newer_events()
    assert [each async for each in cluster.client.rejections()] == []


async def test_a_plan_with_an_unknown_check_waits_and_is_not_forgotten(idle):
    await idle.start("api", "projector")
    execution = await idle.launch(project(checked({"contains": "Go"})))
    launch = await idle.log.stream.last(subjects.execution(execution, "launched"))
    body = launch.body.replace(b'"contains"', b'"rhymes_with"').replace(execution.encode(), b"later")
    await idle.log.stream.write(f"{subjects.APPEND}.execution.later.launched", body, after=0)
    await idle.start("scheduler", "runner", "judge", "verdict")

    async def is_delivered_again():
        info = await idle.log.stream.consumer_info("scheduler")
        return info and info.num_redelivered and await idle.log.has(subjects.execution(execution, "finished"))

    await eventually(is_delivered_again)
    assert (await idle.log.stream.consumer_info("scheduler")).num_ack_pending >= 1
    assert (await idle.http.get("positions")).json()["read_models"] == launch.sequence
    assert (await idle.http.post("executions/later/cancel")).status_code == 503


def test_an_old_event_is_upgraded_step_by_step(monkeypatch):
    steps = (
        lambda data: data | {"launched_by": data["by"]},
        lambda data: data | {"launched_by": "@" + data["launched_by"]},
    )
    monkeypatch.setattr(ExecutionLaunched, "declaration", ExecutionLaunched.declaration._replace(upgrades=steps))

    assert ExecutionLaunched.type_name() == "jurat.ExecutionLaunched.v3"
    assert TYPES["jurat.ExecutionLaunched.v1"].upgrade({"by": "ci"})["launched_by"] == "@ci"
    assert EventType(ExecutionLaunched, 3).upgrade({"launched_by": "@ci"}) == {"launched_by": "@ci"}


@pytest.mark.parametrize("fact", ["ended", "judged.0", "verdict"])
async def test_a_corrupt_event_is_reported_and_halts_its_execution(cluster, model, fact):
    model.agent = lambda _: asyncio.sleep(600)
    execution = await cluster.launch(project(checked()))
    await eventually(lambda: model.in_flight)
    await cluster.log.stream.write(f"{subjects.APPEND}.run.{execution}.0.{fact}", b'{"id": "cut', after=0)

    ended = await cluster.wait(execution)
    (reported,) = [each async for each in cluster.client.rejections()]
    assert (ended.status, ended.verdict) == ("halted", "none")
    assert f"event {reported.id} of the log is corrupt" in ended.reason
    assert (reported.sender, reported.source) == ("log", subjects.run(f"{execution}-0", fact))


async def test_an_edit_and_a_launch_store_only_the_scenarios_that_changed(idle):
    await idle.start("api", "projector")
    scenarios = cases(3000)
    await idle.apply(project(scenarios))
    before = len(await idle.stored_bytes())
    scenarios[1500]["prompt"] = "Changed"
    execution = await idle.launch(project(scenarios))

    assert len(await idle.stored_bytes()) - before < before / 8
    (launch,) = (await idle.http.get("events", params={"type": "jurat.ExecutionLaunched.v1"})).json()["data"]
    assert [each["prompt"] for each in launch["data"]["plan"]["experiment"]["scenarios"]] == [
        s["prompt"] for s in scenarios
    ]
    slots = await idle.slots(execution)
    assert [(slot.scenario, slot.status) for slot in slots] == [(each["id"], "pending") for each in scenarios]
    assert (await idle.client.run(f"{execution}-2999")).scenario == "case-2999"


@asynccontextmanager
async def postgres(servers):
    connection = await asyncpg.connect(servers["JURAT_POSTGRES_URL"])
    try:
        yield connection
    finally:
        await connection.execute("drop schema if exists jurat cascade")
        await connection.close()


async def test_another_releases_tables_answer_until_the_new_ones_are_built_and_then_go(idle, servers, monkeypatch):
    monkeypatch.setenv("JURAT_KEEP_OLD_READ_MODELS", "0")
    await idle.start()
    execution, _ = await idle.run(project(checked()))
    await idle.stop("projector")
    async with postgres(servers) as connection, open_database(servers["JURAT_POSTGRES_URL"], 1) as database:
        await connection.execute(f"alter schema {SCHEMA} rename to jurat")
        assert (await idle.http.get(f"executions/{execution.id}")).json()["verdict"] == "pass"
        with pytest.raises(Unavailable):
            await require_upgraded(database)

        await idle.start("projector")
        await idle.client.catch_up()
        await require_upgraded(database)
        await idle.client.create_key("later", "viewer")

        async def is_dropped():
            return await connection.fetchval("select to_regnamespace('jurat') is null")

        await eventually(is_dropped)
        assert await idle.client.execution(execution.id) == execution


async def test_reads_answer_during_a_rebuild(cluster):
    execution, _ = await cluster.run(project(checked()))
    await cluster.stop("projector")
    await cluster.http.post("rebuild")

    assert (await cluster.http.get("positions")).json()["read_models"] == 0
    assert (await cluster.http.get(f"executions/{execution.id}")).json()["verdict"] == "pass"
    await cluster.start("projector")
    await cluster.client.catch_up()
    assert await cluster.client.execution(execution.id) == execution
