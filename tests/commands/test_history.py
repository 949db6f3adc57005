"""History is added to, never rewritten: rejudge, retry and delete. And stuck work says why."""

import asyncio
from asyncio import to_thread

import pytest

from jurat_bus.log import now
from jurat_domain.events import ExecutionDeleted, RunCompleted, RunEvent
from jurat_domain.plan import PROMPT_VERSION
from jurat_domain.record import Said
from jurat_domain.refusals import Conflict, NotFound
from jurat_domain.scenario_pages import INLINE_SCENARIOS
from tests.support.model import echo, quote_the_agent, refusal
from tests.support.projects import asked, cases, checked, project
from tests.support.waiting import eventually


def questions(*texts, **more):
    return asked(*({"judging_instructions": text, "about": "message", **more} for text in texts))


async def test_rejudging_asks_only_what_changed_and_never_the_agent(cluster, model):
    first, original = await cluster.run(project(cases(1) + questions(*"ABCDE", floor=80), repetitions=2))

    async def rejudged(scenarios, parent, **options):
        await cluster.apply(project(scenarios))
        model.requests.clear()
        ended = await cluster.wait((await cluster.client.rejudge(parent.id, **options)).id)
        assert (ended.parent, ended.ran_at, ended.agent_usage.tokens) == (parent.id, first.launched_at, 0)
        return ended, [(call.body["model"], call.question) for call in model.calls("judge")]

    reworded, calls = await rejudged(questions(*"EDXBA", floor=80), first)
    assert (reworded.counts.total, reworded.verdict, calls) == (2, "pass", [("judge", "X")])
    stricter, calls = await rejudged(questions(*"EDXBA", floor=95, weight=3), reworded)
    assert (stricter.verdict, calls) == ("fail", [])
    other, calls = await rejudged(questions(*"EDXBA", floor=80), stricter, judge="openai/other")
    assert (other.verdict, len(calls), {name for name, _ in calls}) == ("pass", 5, {"other"})
    assert await cluster.slots(first.id) == original


async def test_an_experiment_too_large_to_be_held_unpacked_is_run_applied_again_and_retried(cluster, model):
    model.agent = lambda request: refusal(400) if "Question 100" in request.text else echo(request)
    checks = [{"id": "x", "check": {"contains": "Question"}}]
    file = project(cases(INLINE_SCENARIOS + 1, expectation=None, evaluations=checks), concurrency=64)
    first, _ = await cluster.run(file)
    model.agent = echo

    assert not (await cluster.apply(file)).experiments[0].changed
    retried = await cluster.wait((await cluster.client.retry(first.id)).id)
    assert (first.counts.passed, retried.counts.passed) == (INLINE_SCENARIOS, INLINE_SCENARIOS + 1)


async def test_a_retry_redoes_only_the_unjudged_slots(cluster, model, remote):
    model.agent = lambda request: refusal(400) if "Question 1" in request.text else echo(request)
    model.judge = lambda request: "Hm." if "Question 2" in request.text else quote_the_agent(request)
    first, _ = await cluster.run(project(cases(3) + checked(budget={"tokens": 1})))
    assert (first.counts.passed, first.counts.unjudged, first.counts.agent_faults) == (1, 2, 1)

    model.agent, model.judge, model.requests = echo, quote_the_agent, []
    second = await to_thread(remote.json, "executions", "retry", first.id, code=1)

    assert (second["parent"], second["counts"]["passed"], second["counts"]["agent_faults"]) == (first.id, 3, 1)
    assert (len(model.calls("agent")), len(model.calls("judge"))) == (1, 2)
    again = await to_thread(remote, "executions", "retry", second["id"])
    assert (again.returncode, "Nothing was unjudged" in again.stderr) == (1, True)


async def test_a_deleted_execution_is_erased_and_stays_so(cluster, model):
    model.agent = lambda _: "PRIVATE " * 50_000
    gone, (slot,) = await cluster.run(project(cases(1)))
    model.agent = echo
    kept, _ = await cluster.run(project(cases(1)))
    await cluster.client.delete(gone.id)
    assert b"PRIVATE" not in await cluster.stored_bytes()

    async def only_the_kept_has_runs():
        return {event.execution for event in await cluster.events(RunEvent)} == {kept.id}

    await cluster.log.append(RunCompleted(at=now(), run_id=slot.run_id, record=[Said(type="message", text="late")]))
    await eventually(only_the_kept_has_runs)
    for _ in range(2):
        assert (
            [e.id async for e in cluster.client.executions()]
            == [r.execution async for r in cluster.client.runs()]
            == [kept.id]
        )
        await cluster.client.rebuild()
    for read in (cluster.client.execution(gone.id), cluster.record(slot), cluster.client.rejudge(gone.id)):
        with pytest.raises(NotFound, match="deleted"):
            await read


async def test_a_running_execution_is_neither_deleted_nor_redone(cluster, model):
    model.agent = lambda _: asyncio.sleep(600)
    execution = await cluster.launch(project(checked()))
    for command in (cluster.client.delete, cluster.client.retry, cluster.client.rejudge):
        with pytest.raises(Conflict, match="still running"):
            await command(execution)


async def test_retention_deletes_what_is_old_enough(cluster, monkeypatch):
    old, _ = await cluster.run(project(checked()))
    monkeypatch.setenv("JURAT_RETENTION_DAYS", str(1 / 86_400))
    await cluster.start("scheduler")

    (tombstone,) = await eventually(lambda: cluster.events(ExecutionDeleted))
    assert tombstone.execution == old.id
    assert (tombstone.at - old.finished_at).total_seconds() >= 1


async def test_stuck_work_says_what_it_waits_for(cluster, model):
    async def waits_for(execution, what):
        async def told():
            wait = (await cluster.client.execution(execution)).waiting_for
            return wait and wait.what == what and wait

        return await eventually(told)

    model.agent = lambda request: refusal(429 if request.body["model"] == "agent" else 503, **{"Retry-After": "5"})
    limited = await cluster.launch(project(checked()))
    down = await cluster.launch(project(checked(), {"id": "b", "kind": "model", "model": "openai/down"}))
    external = await cluster.launch(project(checked(), {"id": "far", "kind": "external"}))

    assert "openai/agent" in (await waits_for(limited, "rate_limit")).detail
    assert (await waits_for(down, "outage")).since < now()
    assert "far" in (await waits_for(external, "external_agent")).detail
    await cluster.stop("runner")
    await waits_for(limited, "runner")


async def test_a_retry_whose_parent_is_deleted_runs_no_agent(cluster, model):
    failed, _ = await cluster.run(project(checked({"equals": "no"}), repetitions=3))
    await cluster.stop("scheduler")
    retry = await cluster.client.retry(failed.id)
    await cluster.client.delete(failed.id)
    await cluster.start("scheduler")

    assert ((await cluster.wait(retry.id)).reason, len(model.requests)) == ("its parent was deleted", 3)


async def test_an_execution_goes_on_after_an_upgrade_of_the_judges_prompt_but_is_stale(cluster, monkeypatch):
    monkeypatch.setattr("jurat_judge.judge.PROMPT_VERSION", PROMPT_VERSION + 1)
    monkeypatch.setattr("jurat_domain.staleness.PROMPT_VERSION", PROMPT_VERSION + 1)
    execution, _ = await cluster.run(project(cases(2)))

    assert execution.verdict == "pass"
    assert [standing.stale_reasons async for standing in cluster.client.verdicts("exp")] == [["judge_changed"]]
