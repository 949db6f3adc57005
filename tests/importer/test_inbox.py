"""What other systems publish."""

import asyncio
import json
from asyncio import to_thread
from itertools import count

import pytest

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.inbox import Inbox, Sender
from jurat_domain.events import EventAccepted, ExecutionLaunched, RunCompleted, RunQueued
from jurat_domain.refusals import Refusal
from jurat_domain.secrets import Secrets
from tests.scheduler.test_triggers import launched
from tests.support.projects import BOT, cases, checked, project, said, used_tool
from tests.support.waiting import eventually

ELSEWHERE = {"id": "bot", "kind": "external"}
CHAT = [{"role": "user", "content": "Refund me"}, *used_tool("refund", "{}", "done"), *said("Refunded.")]
STANDING = [{"id": "s", "evaluations": [{"id": "e", "check": {"tool_called": "refund"}}]}]
PLACE = {"experiment": "exp", "scenario": "s", "agent": "bot"}
ids = count()


def event(kind, data, **more):
    return {
        "specversion": "1.0",
        "id": f"e{next(ids)}",
        "source": "shop",
        "type": f"jurat.{kind}.v1",
        "data": data,
        **more,
    }


async def send(cluster, *events, subject="jurat.inbox.shop"):
    """Over the bus. Returns when all are handled."""
    for each in events:
        await cluster.log.inbox.client.request(
            subject, each if isinstance(each, bytes) else json.dumps(each).encode(), 5
        )

    async def handled():
        return not await cluster.log.inbox.oldest()

    await eventually(handled)
    await cluster.client.catch_up()


async def causes(cluster):
    return [rejection.cause async for rejection in cluster.client.rejections()][::-1]


async def take(cluster, agent="bot"):
    return (await cluster.http.post(f"agents/{agent}/take?wait=10")).json()


async def test_a_published_run_is_judged_once_with_its_own_prompt(cluster):
    await cluster.apply(project(STANDING, ELSEWHERE))
    await cluster.start("importer")
    published = event("RunCompleted", PLACE | {"transcript": {"messages": CHAT, "reward": "ANSWER-KEY"}})
    await send(cluster, published, published)
    receipt = await cluster.client.publish_event(published)
    await send(cluster, event("ExecutionRequested", {"experiment": "exp"}, id=published["id"]))

    assert (await cluster.wait(receipt.execution)).verdict == "pass"
    assert [launch.execution for launch in await cluster.events(ExecutionLaunched)] == [receipt.execution]
    assert (await cluster.record(await cluster.client.run(receipt.run_id)))[0].text == "Refund me"
    assert b"ANSWER-KEY" not in await cluster.stored_bytes()


@pytest.mark.parametrize("lost", [RunCompleted, EventAccepted])
async def test_a_crash_between_two_appends_repeats_nothing(cluster, monkeypatch, lost):
    append, crashes = Log.append, [ConnectionResetError()]

    async def crashing(log, appended, after=0):
        if isinstance(appended, lost) and crashes:
            raise crashes.pop()
        return await append(log, appended, after)

    await cluster.apply(project(STANDING, ELSEWHERE))
    monkeypatch.setattr(Log, "append", crashing)
    await send(cluster, event("RunCompleted", PLACE | {"transcript": CHAT, "revision": "r1"}))

    (launch,) = await cluster.events(ExecutionLaunched)
    ended = await cluster.wait(launch.execution)
    assert (crashes, ended.verdict, ended.agents[0].version) == ([], "pass", 2)


async def test_a_bad_event_is_rejected_with_its_cause_and_holds_up_nothing(cluster):
    await cluster.apply(project(STANDING, ELSEWHERE))
    good = PLACE | {"transcript": CHAT}
    bad = {
        "not JSON": b"\xff{",
        "type is jurat.RunCompleted.v1": event("VerdictComputed", {}),
        "source: is required": {k: v for k, v in event("RunCompleted", good).items() if k != "source"},
        "did you mean 'revision'": event("RunCompleted", good | {"revison": "1"}),
        "no experiment 'other'": event("RunCompleted", good | {"experiment": "other"}),
        "no scenario 't'": event("RunCompleted", good | {"scenario": "t", "revision": "never-saved"}),
        "data.transcript": event("RunCompleted", good | {"transcript": {"foo": 1}}),
        "no run 'abc-0'": event("RunFailed", {"run_id": "abc-0", "message": "x", "fault": "agent"}),
        "no agent 'who'": event("AgentDeployed", {"agent": "who", "revision": "1"}),
    }
    await send(cluster, *bad.values(), *bad.values(), event("RunCompleted", good))

    rejected = await causes(cluster)
    assert len(rejected) == len(bad)
    assert [told for told in bad if not any(told in cause for cause in rejected)] == []
    assert len(await cluster.events(ExecutionLaunched)) == (await cluster.client.agent("bot")).version == 1


async def test_a_rejection_counts_repeats_but_not_redeliveries_and_shows_when_it_is_mended(cluster):
    async def listed():
        await cluster.client.catch_up()
        return [rejection async for rejection in cluster.client.rejections()]

    await cluster.apply(project(STANDING, ELSEWHERE))
    bad, other = event("AgentDeployed", {"agent": "bot"}), event("Unknown", {})
    inbox = Inbox(cluster.log, Secrets({}), None)
    for sent, sequence in [(bad, 101), (bad, 101), (other, 102), (bad, 103), (bad, 103)]:
        with pytest.raises(Refusal):
            await inbox.receive(json.dumps(sent).encode(), Sender.of_subject("jurat.inbox.shop"), sequence)
    await send(cluster, bad)
    with pytest.raises(Refusal):
        await cluster.client.publish_event(bad)
    repeated, single = await listed()
    assert (repeated.type, repeated.count, single.count) == ("jurat.AgentDeployed.v1", 4, 1)
    assert repeated.first_at < single.at < repeated.at

    await send(cluster, bad | {"data": {"agent": "bot", "revision": "1"}})
    assert [bool(each.mended_at) for each in await listed()] == [True, False]
    await send(cluster, bad)
    assert [bool(each.mended_at) for each in await listed()] == [False, False]


async def test_deployments_make_versions_and_a_late_one_moves_no_label_back(cluster):
    await cluster.apply(project(checked()))

    async def deploy(revision, day=None):
        time = {"time": f"2026-01-0{day}T00:00:00Z"} if day else {}
        await send(cluster, event("AgentDeployed", {"agent": "bot", "revision": revision, "label": "prod"}, **time))
        return (await cluster.client.agent("bot@prod")).version

    assert [await deploy("a", 1), await deploy("b", 3)] == [2, 3]
    assert [await deploy("a", 2), await deploy("a"), await deploy("a", 4)] == [3, 3, 2]
    assert not (await cluster.apply(project(checked()))).agents[0].changed


async def test_a_late_deployment_gets_a_version_that_is_not_the_latest_and_triggers_nothing(cluster, monkeypatch):
    async def deploy(revision, day):
        deployed = event("AgentDeployed", {"agent": "bot", "revision": revision}, time=f"2026-01-0{day}T00:00:00Z")
        await send(cluster, deployed)
        (listed,) = [agent.version async for agent in cluster.client.agents()]
        return (await cluster.client.agent("bot")).version, listed

    monkeypatch.setattr("jurat_scheduler.triggers.SETTLE", 0)
    await cluster.apply(project(checked(), triggers=["bot"]))
    assert [await deploy("b", 2), await deploy("a", 1)] == [(2, 2), (2, 2)]
    assert (await cluster.client.agent("bot@3")).definition.revision == "a"
    assert not (await cluster.apply(project(checked(), triggers=["bot"]))).agents[0].changed
    assert await deploy("c", 3) == (4, 4)
    assert [version for version, _, _ in await launched(cluster)] == [2, 4]


async def test_a_request_tests_the_deployment_that_came_before_it(cluster):
    await cluster.apply(project(checked()))
    deployed = event("AgentDeployed", {"agent": "bot", "revision": "a", "label": "prod"})
    await send(cluster, deployed, event("ExecutionRequested", {"experiment": "exp", "agents": ["bot@prod"]}))

    (launch,) = await cluster.events(ExecutionLaunched)
    ended = await cluster.wait(launch.execution)
    assert (ended.verdict, ended.agents[0].version, ended.launched_by) == ("pass", 2, "shop")


async def test_an_external_agent_takes_runs_and_says_how_they_ended(cluster):
    execution = await cluster.launch(project(cases(3, expectation="ANSWER-KEY"), ELSEWHERE, context="Be kind."))
    over_nats = json.loads((await cluster.log.inbox.client.request("jurat.take.bot", timeout=10)).data)
    offers = sorted([over_nats, await take(cluster), await take(cluster)], key=lambda offer: offer["run_id"])
    assert (offers[0]["prompt"], offers[0]["context"]) == ("Question 0", "Be kind.")
    assert "ANSWER-KEY" not in str(offers) + str(await cluster.events(RunQueued))

    first, second, third = (offer["run_id"] for offer in offers)
    await send(
        cluster,
        event("RunCompleted", {"run_id": first, "transcript": "An answer."}),
        event("RunFailed", {"run_id": second, "message": "crashed", "fault": "agent"}),
        event("RunFailed", {"run_id": third, "message": "no GPU", "fault": "infrastructure"}),
    )
    await cluster.wait(execution)

    assert [(slot.status, slot.verdict) for slot in await cluster.slots(execution)] == [
        ("completed", "pass"),
        ("failed", "none"),
        ("error", "none"),
    ]
    with pytest.raises(Refusal, match="ended already, as failed"):
        await cluster.client.publish_event(event("RunCompleted", {"run_id": second, "transcript": "Second try."}))


async def test_an_external_agent_that_never_answers_ends_at_its_time_limit(cluster):
    execution = await cluster.launch(project(cases(2, time_limit=1.5), ELSEWHERE))
    await take(cluster)
    await cluster.stop("scheduler")
    await cluster.start("scheduler")

    assert (await cluster.wait(execution)).counts.agent_faults == 2
    assert {slot.status for slot in await cluster.slots(execution)} == {"time_limit"}


async def test_an_answer_in_time_counts_though_the_importer_is_late(cluster):
    await cluster.stop("importer")
    execution = await cluster.launch(project(checked(time_limit=2), ELSEWHERE))
    answer = event("RunCompleted", {"run_id": (await take(cluster))["run_id"], "transcript": "Here."})
    await cluster.log.inbox.client.request("jurat.inbox.shop", json.dumps(answer).encode(), 5)
    await asyncio.sleep(2.3)
    await cluster.start("importer")

    assert (await cluster.wait(execution)).verdict == "pass"


async def test_nobody_ends_a_run_that_is_not_theirs(cluster, model):
    model.agent = lambda _: asyncio.sleep(600)
    execution = await cluster.launch(project(checked(), ELSEWHERE, BOT | {"id": "local"}))
    await take(cluster)
    await send(cluster, event("RunCompleted", {"run_id": f"{execution}-1", "transcript": "Forged."}))
    for forged in (
        event("RunCompleted", {"run_id": f"{execution}-0", "transcript": "Forged."}),
        event("ExecutionRequested", {"experiment": "exp"}),
    ):
        await send(cluster, forged, subject=subjects.agent_inbox("rival"))

    told = ("not a queued run of an external agent", "another agent", "may only end")
    assert all(part in cause for part, cause in zip(told, await causes(cluster), strict=True))
    assert await cluster.events(RunCompleted) == []


async def test_what_is_too_large_for_the_bus_goes_over_http_with_secrets_masked(idle, monkeypatch):
    monkeypatch.setenv("JURAT_SECRET_SHOP", "hunter2-secret")
    await idle.start()
    await idle.apply(project(STANDING, ELSEWHERE))
    transcript = CHAT + said("hunter2-secret " + "x" * 3_000_000)
    receipt = await idle.client.publish_event(event("RunCompleted", PLACE | {"transcript": transcript}))

    assert (await idle.wait(receipt.execution)).verdict == "pass"
    assert b"hunter2" not in await idle.stored_bytes()


async def test_recorded_files_are_judged_as_one_execution(cluster, remote):
    await cluster.apply(project(STANDING, ELSEWHERE))
    (remote.folder / "runs").mkdir()
    for n in range(30):
        remote.write(CHAT if n != 7 else said("I refunded it."), f"runs/{n:02}.json")
    command = ("runs", "import", "--experiment", "exp", "--scenario", "s", "--agent", "bot", "runs")

    refused = await to_thread(remote, *command, remote.write({"foo": 1}, "odd.json"))
    assert (refused.returncode, "odd.json" in refused.stderr, await cluster.events(ExecutionLaunched)) == (2, True, [])

    execution = await to_thread(remote.json, *command, code=1)
    assert execution["counts"]["passed"] == 29
    assert [s.imported_from for s in await cluster.slots(execution["id"]) if s.verdict == "fail"] == ["runs/07.json"]

    async def uploads_are_erased():
        return await cluster.log.blobs.stream.oldest() is None

    assert await eventually(uploads_are_erased)


async def test_a_worker_that_has_left_takes_no_run(cluster):
    await cluster.apply(project(checked(), ELSEWHERE))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(take(cluster), 0.3)
    await cluster.client.launch("exp")

    assert (await take(cluster))["prompt"] == "Go"


async def test_waiting_for_a_busy_worker_is_not_the_agents_fault(cluster):
    execution = await cluster.launch(project(checked(time_limit=2), ELSEWHERE, repetitions=4))
    for _ in range(4):
        run = (await take(cluster))["run_id"]
        await asyncio.sleep(0.9)
        await cluster.client.publish_event(
            event("RunCompleted", {"run_id": run, "transcript": {"record": [{"type": "message", "text": "Hi"}]}})
        )

    assert (await cluster.wait(execution)).verdict == "pass"
