"""Running suspects again: on request, after a schedule or trigger, and through crashes."""

import asyncio
import json
from asyncio import to_thread
from collections import Counter

import pytest

from jurat_bus import subjects
from jurat_client import AsyncClient
from jurat_commands import plans
from jurat_domain.events import Event, ExecutionCompared, VerdictStood
from jurat_domain.refusals import Conflict, Forbidden, Refusal
from tests.notifier.test_webhooks import receiver  # noqa: F401
from tests.support.model import quote_the_agent, refusal, verdict
from tests.support.projects import BOT, asked, cases, project
from tests.support.waiting import eventually

SCENARIOS = [
    {"id": f"s{n}", "prompt": f"s{n}", "evaluations": [{"id": "polite", "check": {"contains": "please"}}]}
    for n in range(8)
]


def behave(model, **failures):
    """Have each named scenario fail so many times, and count the calls."""
    calls = Counter()

    def answer(request):
        calls[request.text] += 1
        return "No." if calls[request.text] <= failures.get(request.text, 0) else "Yes please."

    model.agent = answer
    return calls


async def base_and_new(cluster, model, whole=None, **failures):
    behave(model)
    base, _ = await cluster.run(whole or project(SCENARIOS))
    calls = behave(model, **failures)
    new, _ = await cluster.run(whole or project(SCENARIOS))
    return base, new, calls


async def test_compare_runs_nothing_unasked_and_confirming_stays_apart(cluster, model, remote):
    base, new, calls = await base_and_new(cluster, model, s0=99, s1=2)
    done = await to_thread(remote, "executions", "compare", base.id, new.id)
    assert (done.returncode, calls.total()) == (3, 8)
    assert done.stderr.startswith("exp: cannot tell yet. Failed, but not confirmed: s0, s1.\n")
    assert "--confirm" in done.stderr

    done = await to_thread(remote, "executions", "compare", base.id, new.id, "--confirm")
    shown = json.loads(done.stdout)
    assert (done.returncode, shown["summary"]) == (1, "exp: regressed. Broke: s0. Flaky: s1.")
    assert (calls["s0"], calls["s1"], calls["s2"]) == (12, 4, 1)
    assert "s0 by bot@1 is broken: passed 1/1 before, 0/1 now, 0/11 when run again\n  polite: " in done.stderr
    assert (shown["suspects"][0]["evaluations"], shown["suspects"][0]["run"]) == (["polite"], f"{new.id}-0")

    client = cluster.client
    assert (await client.compare(base.id, new.id, confirm=True)).broken == ["s0"]
    assert calls["s0"] == 12
    assert await client.execution(new.id) == new
    assert (
        [e.id async for e in client.executions()] == [s.execution async for s in client.scores()] == [new.id, base.id]
    )
    assert len([run async for run in client.runs()]) == 16
    assert [(v.execution, v.pass_rate) async for v in client.verdicts()] == [(new.id, 75)]
    assert [each.failures async for each in client.failing_evaluations("exp")] == [1, 1]

    rounds = [each.id async for each in client.executions(confirms=new.id)]
    assert rounds[::-1] == shown["confirming"]["executions"]
    with pytest.raises(Refusal, match="only confirms"):
        await client.rejudge(rounds[0])
    await client.delete(new.id)
    assert b"No." not in await cluster.stored_bytes()


async def test_confirming_goes_on_after_a_crash_and_starts_once(cluster, model):
    base, new, calls = await base_and_new(cluster, model, s0=99)
    answer, held, go_on = model.agent, [], False

    async def slowly(request):
        held.append(request)
        await eventually(lambda: go_on or calls["s0"] < 2)
        return answer(request)

    model.agent = slowly
    await cluster.stop("scheduler")
    first, second = await asyncio.gather(*(cluster.client.confirm(new.id, base=base.id) for _ in range(2)))
    assert first.id == second.id
    with pytest.raises(Conflict, match="being confirmed"):
        await cluster.client.delete(new.id)
    await cluster.start("scheduler")
    await eventually(lambda: len(held) == 3)
    await cluster.stop("scheduler")
    go_on = True
    await cluster.start("scheduler", "scheduler")

    comparison = await cluster.client.compare(base.id, new.id, confirm=True)
    assert (comparison.broken, calls["s0"]) == (["s0"], 12)
    await cluster.client.rebuild()
    assert (await cluster.client.outcomes(new.id)).confirming == comparison.confirming


async def test_confirming_halts_if_the_launch_to_confirm_has_become_corrupt(cluster, model):
    base, new, _ = await base_and_new(cluster, model, s0=99)
    await cluster.stop("scheduler")
    first = await cluster.client.confirm(new.id, base=base.id)
    launched = subjects.under(subjects.APPEND, subjects.execution(new.id, "launched"))
    _, sequence = await cluster.log.last_with_sequence(subjects.execution(new.id, "launched"), Event)
    await cluster.log.stream.write(launched, b'{"id": "cut', after=sequence)
    plans._plans.cache_clear()
    await cluster.start("scheduler")

    ended = await cluster.wait(first.id)
    assert (ended.status, ended.reason) == ("halted", f"the launch of execution '{new.id}' cannot be read")


async def test_confirming_stays_within_max_cost(idle, model, monkeypatch):
    monkeypatch.setenv("JURAT_PRICES", json.dumps({"openai/agent": {"input": 1000, "output": 0}}))
    await idle.start()
    base, new, calls = await base_and_new(idle, model, project(SCENARIOS, max_cost=1.25), s0=99)
    assert new.usage.cost == pytest.approx(0.8)

    comparison = await idle.client.compare(base.id, new.id, confirm=True)
    assert (comparison.cannot_tell, comparison.unconfirmed, calls.total()) == (True, ["s0"], 12)
    assert (comparison.confirming.status, comparison.confirming.usage.cost) == ("halted", pytest.approx(0.4))
    with pytest.raises(Conflict, match="max_cost does not cover"):
        await idle.client.confirm(new.id, base=base.id)
    await idle.client.confirm(new.id, base=base.id, max_cost=5)
    assert (await idle.client.compare(base.id, new.id, confirm=True)).broken == ["s0"]
    assert calls["s0"] == 12


async def test_the_tested_version_is_confirmed_and_only_by_an_editor(cluster, model):
    model.agent = lambda request: "please" if request.body["model"] == "agent" else "No."
    base, _ = await cluster.run(project(SCENARIOS[:1]))
    new, _ = await cluster.run(project(SCENARIOS[:1], BOT | {"model": "openai/rude"}))
    await cluster.apply(project(SCENARIOS[1:]))
    async with AsyncClient(cluster.url, (await cluster.client.create_key("v", "viewer")).key) as viewer:
        with pytest.raises(Forbidden):
            await viewer.compare(base.id, new.id, confirm=True)
    assert (await cluster.client.compare(base.id, new.id, confirm=True)).broken == ["s0"]


async def test_a_nightly_webhook_says_broke_only_when_it_did(idle, model, monkeypatch, receiver):  # noqa: F811
    monkeypatch.setenv("JURAT_WEBHOOK_ALLOW_PRIVATE", "true")
    await idle.start()
    nightly = {"id": "nightly", "cron": "0 3 1 1 *", "experiments": ["exp"], "confirm": True}
    await idle.apply(project(SCENARIOS) | {"schedules": [nightly]})
    await idle.client.create_webhook(f"{receiver.url}/compared", types=["execution.compared"])
    await idle.client.create_webhook(f"{receiver.url}/finished", types=["execution.finished"])

    async def night(messages, **failures):
        behave(model, **failures)
        execution = await idle.wait((await idle.client.run_schedule("nightly")).executions["exp"])
        await eventually(lambda: len(receiver.at("/compared")) == messages)
        await eventually(lambda: stands(execution.id))
        return execution.id

    async def stands(execution):
        return execution in [stood.execution for stood in await idle.events(VerdictStood)]

    await night(0)
    await night(1, s0=1)
    last = await night(2, s0=99)
    flaky, broken = (json.loads(body)["data"] for body, _ in receiver.at("/compared"))
    assert (flaky["outcome"], flaky["broken"], flaky["flaky"]) == ("inconclusive", [], ["s0"])
    assert (broken["summary"], broken["base"]) == ("exp: regressed. Broke: s0.", flaky["execution"])
    assert broken["suspects"][0]["evaluations"] == ["polite"]
    assert len(receiver.at("/finished")) == 3
    await idle.client.catch_up()
    assert (await idle.client.execution(last)).agents[0].against_previous.outcome == "regressed"
    assert (await idle.client.compare(flaky["execution"], last)).summary == broken["summary"]


async def test_a_trigger_confirms_a_new_version_against_the_last(cluster, model, monkeypatch):
    monkeypatch.setattr("jurat_scheduler.triggers.SETTLE", 0.3)
    model.agent = lambda request: "No." if (request.body["model"], request.text) == ("rude", "s3") else "please"
    watching = {"triggers": ["bot"], "confirm_triggers": True}
    base, _ = await cluster.run(project(SCENARIOS, **watching))
    await cluster.apply(project(SCENARIOS, BOT | {"model": "openai/rude"}, **watching))

    (compared,) = await eventually(lambda: cluster.events(ExecutionCompared))
    assert (compared.base, compared.agent_version, compared.broken) == (base.id, 2, ["s3"])


async def test_judged_scores_reach_the_comparison_and_the_baseline(cluster, model):
    scored = asked({"judging_instructions": "Kind?", "about": "message", "floor": 50})[0]
    whole, executions = project([scored | {"id": f"s{n}"} for n in range(3)]), []
    for score in (75, 95):
        model.judge = lambda _, score=score: verdict("yes", ["You said"], score=score)
        executions.append((await cluster.run(whole))[0].id)

    comparison = await cluster.client.compare(*executions)
    assert (comparison.agents[0].score.difference, comparison.agents[0].score.interval) == (20, (20, 20))
    assert "rose from 75 to 95" in comparison.summary
    assert (await cluster.client.outcomes(executions[0])).scenarios[0].runs[0][0].judged_score == 75


async def test_a_suspect_that_could_not_be_confirmed_is_not_forgotten_the_next_night(cluster, model):
    async def night(answer):
        model.agent = answer
        execution, _ = await cluster.run(project(SCENARIOS[:1]), confirm=True)
        await eventually(lambda: stands(execution))
        return execution

    async def stands(execution):
        return execution.id in [stood.execution for stood in await cluster.events(VerdictStood)]

    async def answers(count):
        compared = await cluster.events(ExecutionCompared)
        return compared if len(compared) == count else None

    first = await night(lambda _: "please")
    replies = iter(["No."])
    await night(lambda _: next(replies, None) or refusal(401))
    assert (await eventually(lambda: answers(1)))[0].cannot_tell
    await night(lambda _: "No.")
    last = (await eventually(lambda: answers(2)))[1]
    assert (last.base, last.broken) == (first.id, ["s0"])


async def test_a_scenario_that_was_unjudged_is_shown_by_a_confirming_run(cluster, model):
    whole = project(cases(12))
    base, _ = await cluster.run(whole)
    model.judge = lambda request: "unreadable" if "Question 3" in request.text else quote_the_agent(request)
    new, _ = await cluster.run(whole)
    model.judge = lambda _: verdict("no")

    (suspect,) = (await cluster.client.compare(base.id, new.id, confirm=True)).suspects
    assert (suspect.status, (await cluster.client.run(suspect.run)).verdict) == ("broken", "fail")


async def test_a_deleted_round_costs_no_later_comparison(cluster, model):
    base, new, _ = await base_and_new(cluster, model, s3=1)
    await cluster.http.post(f"executions/{new.id}/confirm", json={"base": base.id})
    (round_,) = [each async for each in cluster.client.executions(confirms=new.id)]
    await cluster.wait(round_.id)
    await cluster.client.delete(round_.id)

    await cluster.run(project(SCENARIOS), confirm=True)
    (compared,) = await eventually(lambda: cluster.events(ExecutionCompared))
    assert compared.base == new.id
