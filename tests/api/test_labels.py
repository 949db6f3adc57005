"""Labelling results."""

import asyncio

import pytest
from aiohttp import web

from jurat_client import AsyncClient
from jurat_domain.experiment import Judge
from jurat_domain.judging.review import ResultQuery
from jurat_domain.refusals import Conflict, Forbidden, NotFound
from jurat_formats.labelled import read_labelled
from jurat_judge.calibration import calibrate
from jurat_views.database import open_database
from jurat_views.position import start_over, writing
from tests.support.model import quote_the_agent, verdict
from tests.support.projects import BOT, JUDGE, asked, checked, project, script

SCENARIO = asked({"judging_instructions": "A", "floor": 70, "min_confidence": 0.5}, "B", {"check": {"matches": "."}})


@pytest.fixture
async def run(cluster, model):
    model.judge = lambda request: verdict("no") if request.question == "B" else quote_the_agent(request)
    return await cluster.run_one(project(SCENARIO, context="A shop."))


async def agreement(cluster):
    counted = cluster.client.agreement("exp")
    return [(a.evaluation, a.right, a.wrong, a.false_passes, a.false_fails) async for a in counted]


async def test_labels_can_be_changed_and_cleared_and_touch_nothing_else_even_after_a_rebuild(cluster, run, servers):
    client = cluster.client
    before = await client.execution(run.execution)
    await asyncio.gather(*(client.set_label(run.run_id, "e0", right=True) for _ in range(3)))
    for evaluation in ("e0", "e1", "e2"):
        await client.set_label(run.run_id, evaluation, right=False, note="Not so")
    await client.clear_label(run.run_id, "e2")

    for rebuilt in (False, True):
        if rebuilt:
            await cluster.stop("projector")
            async with open_database(servers["JURAT_POSTGRES_URL"], connections=1) as db, writing(db) as connection:
                await start_over(connection, whole_at=await cluster.log.head())
            await cluster.start("projector")
        await client.catch_up()
        now = await client.run(run.run_id)
        assert [r.label and r.label.note for r in now.evaluation_results] == ["Not so", "Not so", None]
        assert (now.verdict, now.score, now.judge_usage) == (run.verdict, run.score, run.judge_usage)
        assert await client.execution(run.execution) == before
        assert await agreement(cluster) == [("e0", 0, 1, 1, 0), ("e1", 0, 1, 0, 1)]
        assert [r.result.id async for r in client.results_to_review("exp")] == ["e1", "e0"]

    first = (await cluster.http.get("experiments/exp/agreement?limit=1")).json()
    second = (await cluster.http.get(f"experiments/exp/agreement?cursor={first['next_cursor']}")).json()
    assert [a["evaluation"] for a in first["data"] + second["data"]] == ["e0", "e1"]

    await client.delete(run.execution)
    assert await agreement(cluster) == []
    assert b"Not so" not in await cluster.stored_bytes()
    with pytest.raises(NotFound, match="deleted"):
        await client.set_label(run.run_id, "e0", right=True)


async def test_the_export_puts_the_same_questions_to_the_judge(cluster, run, remote, model):
    for evaluation in ("e0", "e1", "e2"):
        await cluster.client.set_label(run.run_id, evaluation, right=True)
    await asyncio.to_thread(remote.json, "labels", "set", run.run_id, "e1", "wrong")
    exported = (await asyncio.to_thread(remote, "labels", "export", "exp")).stdout

    rows = read_labelled(exported)
    assert [(row.criterion, row.label) for row, _ in rows] == [("B", True), ("A", True)]
    assert (rows[1][0].floor, rows[1][0].min_confidence, rows[1][0].context) == (70, 0.5, "A shop.")
    assert rows[0][1] == await cluster.record(run)

    originally = sorted(call.text for call in model.calls("judge"))
    model.requests.clear()
    report = await calibrate(rows, Judge(**JUDGE), 1, 5, lambda: None)
    assert (report.false_passes, report.false_fails) == (0, 1)
    assert sorted(call.text for call in model.calls("judge")) == originally


async def test_long_records_shorten_a_page_of_the_export_and_none_is_lost(cluster, run, monkeypatch):
    monkeypatch.setattr("jurat_api.routes.labels.PAGE_BYTES", 1)
    for evaluation in ("e0", "e1", "e2"):
        await cluster.client.set_label(run.run_id, evaluation, right=True)
    assert len((await cluster.http.get("experiments/exp/labelled-runs")).json()["data"]) == 1
    assert [row.criterion async for row in cluster.client.labelled_runs("exp")] == ["B", "A"]


async def test_only_an_editor_labels_and_only_what_was_judged(cluster, run):
    crashed = await cluster.run_one(project(SCENARIO, script("raise SystemExit(1)")))
    with pytest.raises(Conflict):
        await cluster.client.set_label(crashed.run_id, "e0", right=True)
    for unknown in ((run.run_id, "e9"), (f"{run.execution}-7", "e0")):
        with pytest.raises(NotFound):
            await cluster.client.set_label(*unknown, right=True)
    async with AsyncClient(cluster.url, (await cluster.client.create_key("v", "viewer")).key) as viewer:
        with pytest.raises(Forbidden):
            await viewer.set_label(run.run_id, "e0", right=True)


async def test_failures_are_ranked_and_split_votes_listed(cluster, model):
    def judge(request):
        dissents = request.question == "A" and request.body["model"] == "other"
        return verdict("no") if dissents or request.question == "B" else quote_the_agent(request)

    model.judge = judge
    first = await cluster.run_one(project(asked("C", "B")))
    run = await cluster.run_one(project(asked("A", "B"), judge=JUDGE | {"others": ["openai/other"]}))

    failing = [(f.evaluation, f.failures, f.latest_run) async for f in cluster.client.failing_evaluations("exp")]
    assert failing == [("e1", 2, run.run_id), ("e0", 1, run.run_id)]
    split = cluster.client.results_to_review("exp", ResultQuery(only="split"))
    assert [(r.run_id, r.result.id) async for r in split] == [(run.run_id, "e0")]

    await cluster.client.set_label(first.run_id, "e1", right=True)
    await cluster.client.delete(run.execution)
    failing = [(f.evaluation, f.failures, f.latest_run) async for f in cluster.client.failing_evaluations("exp")]
    assert failing == [("e1", 1, first.run_id)]


async def test_a_failure_counts_once_however_often_it_is_rejudged(cluster):
    async def failures():
        return [f.failures async for f in cluster.client.failing_evaluations("exp")]

    chain = [(await cluster.run(project(asked({"check": {"contains": "absent"}}), repetitions=2)))[0]]
    for _ in range(2):
        chain.append(await cluster.wait((await cluster.client.rejudge(chain[-1].id)).id))
    await cluster.client.rebuild()
    for execution in chain:
        assert await failures() == [2]
        await cluster.client.delete(execution.id)
    assert await failures() == []


async def test_a_nul_in_an_agent_keeps_no_agent_from_being_listed(cluster):
    await cluster.apply(project(SCENARIO, BOT | {"system": "a\0b"}))
    assert [agent.definition.system async for agent in cluster.client.agents()] == ["a\0b"]


async def test_a_nul_in_the_reason_for_a_halt_keeps_no_failure_from_being_counted(cluster, model):
    model.agent = lambda request: web.Response(status=401, text="a\0b") if "Halt" in request.text else "Fine."
    scenarios = checked({"contains": "absent"}) + checked(id="halt", prompt="Halt")
    halted, (run, _) = await cluster.run(project(scenarios, concurrency=1))
    assert "\0" in halted.reason
    await cluster.client.set_label(run.run_id, "e0", right=True)
    assert await agreement(cluster) == [("e0", 1, 0, 0, 0)]
    assert [f.failures async for f in cluster.client.failing_evaluations("exp")] == [1]


async def test_the_api_lints_an_experiment(cluster):
    answer = await cluster.http.post("lint", json=project(asked("Is the tone friendly?"))["experiments"][0])
    assert [hint["rule"] for hint in answer.json()["data"]] == ["style"]
