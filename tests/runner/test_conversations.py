"""Scripted turns, a simulated user, and the cost of a whole execution."""

import asyncio
import json

import pytest

from jurat_domain.refusals import Refusal
from tests.runner.support import texts
from tests.support.projects import BOT, cases, checked, project, script


async def test_scripted_turns_follow_the_prompt_with_the_conversation_so_far(cluster, model):
    code = "import json, os, sys; print(sys.stdin.read(), 'after', len(json.load(open(os.environ['JURAT_HISTORY']))))"
    _, (by_model, by_program) = await cluster.run(project(checked(turns=["More"]), BOT, script(code)))

    assert await texts(cluster, by_model) == ["Go", "You said: Go", "More", "You said: More"]
    assert await texts(cluster, by_program) == ["Go", "Go after 0", "More", "More after 2"]
    assert len(model.calls("agent")[1].body["messages"]) == 3


@pytest.mark.parametrize(("satisfied_after", "turns"), [(2, 3), (99, 4)])
async def test_a_simulated_user_talks_until_done_or_its_limit_on_its_own_time_and_cost(
    cluster, model, satisfied_after, turns
):
    model.user = lambda _: asyncio.sleep(0.6, {"done": len(model.calls("user")) > satisfied_after, "message": "And?"})
    scenario = checked(user={"goal": "SECRET-GOAL", "max_turns": 3}, time_limit=1.5, budget={"tokens": 450})
    execution, (slot,) = await cluster.run(project(scenario))

    assert (slot.verdict, len(model.calls("agent")), execution.user_usage.tokens) == ("pass", turns, 330)
    assert all("SECRET-GOAL" in call.text and "You said: Go" in call.text for call in model.calls("user"))
    assert not any("SECRET-GOAL" in call.text for call in model.calls("agent"))


async def test_a_broken_simulated_user_is_not_the_agents_fault(cluster, model):
    model.user = lambda _: "Hm."
    assert (await cluster.run_one(project(checked(user={"goal": "x"})))).status == "error"


async def test_an_external_agent_is_refused_a_conversation(cluster):
    with pytest.raises(Refusal, match="cannot hold"):
        await cluster.launch(project(checked(turns=["More"]), {"id": "far", "kind": "external"}))


async def test_max_cost_halts_an_execution_judging_included(idle, model, monkeypatch):
    prices = {"openai/agent": {"input": 0, "output": 0}, "openai/judge": {"input": 10_000, "output": 0}}
    monkeypatch.setenv("JURAT_PRICES", json.dumps(prices))
    await idle.start()
    model.agent = lambda _: asyncio.sleep(0.05, "ok")
    execution, _ = await idle.run(project(cases(200), concurrency=1, max_cost=2.5))

    assert (execution.status, execution.verdict) == ("halted", "none")
    assert "max_cost is $2.5" in execution.reason
    assert 3 <= execution.judge_usage.cost < 20

    calls = len(model.requests)
    unpriced, _ = await idle.run(project(cases(2)), max_cost=1, judge="openai/unknown")
    assert ("JURAT_PRICES" in unpriced.reason, len(model.requests)) == (True, calls)
