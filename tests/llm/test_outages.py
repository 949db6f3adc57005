"""A provider's trouble does not burn an execution."""

import time

import pytest

from tests.support.model import echo, quote_the_agent, refusal
from tests.support.projects import BOT, cases, checked, project


@pytest.mark.parametrize("who", ["agent", "judge"])
@pytest.mark.parametrize(
    ("status", "code", "told"),
    [(401, None, "OPENAI_API_KEY"), (404, "model_not_found", "unknown"), (429, "insufficient_quota", "quota")],
)
async def test_what_only_a_person_can_mend_halts_the_execution(cluster, model, who, status, code, told):
    setattr(model, who, lambda _: refusal(status, f"No: {model.env['OPENAI_API_KEY']}", code))
    execution, _ = await cluster.run(project(cases(200), concurrency=4))

    assert (execution.status, execution.verdict, execution.counts.unjudged) == ("halted", "none", 200)
    assert told in execution.reason
    assert len(model.calls(who)) <= 8
    assert model.env["OPENAI_API_KEY"].encode() not in await cluster.stored_bytes()


async def test_a_missing_judge_key_is_found_before_any_agent_is_called(idle, model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    await idle.start()
    execution, slots = await idle.run(project(cases(3)))

    assert "judge" in execution.reason
    assert "OPENAI_API_KEY" in execution.reason
    assert [slot.attempts for slot in slots] == [0, 0, 0]


async def test_an_outage_slows_to_probes_and_does_not_count_against_the_time_limit(cluster, model):
    over = time.monotonic() + 2.5
    model.agent = lambda request: refusal(503) if time.monotonic() < over else echo(request)
    execution, _ = await cluster.run(project(checked(time_limit=1.5), repetitions=10, concurrency=10))

    assert execution.verdict == "pass"
    assert len(model.requests) < 45


async def test_retry_after_is_obeyed(cluster, model):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return refusal(429, **{"Retry-After": "1"}) if len(times) == 1 else quote_the_agent(request)

    model.judge = limited
    assert (await cluster.run_one(project(cases(1)))).verdict == "pass"
    assert times[1] - times[0] >= 1


async def test_an_outage_beyond_the_patience_halts_with_the_cause(cluster, model):
    model.judge = lambda _: refusal(500, "on fire")
    execution, (slot, *_) = await cluster.run(project(cases(50), concurrency=2), patience=1)

    assert (execution.status, execution.verdict, execution.counts.unjudged) == ("halted", "none", 50)
    assert "on fire" in execution.reason
    assert (slot.reason, slot.evaluation_results[0].outcome) == ("judge_error", "error")


async def test_other_providers_are_reached_through_litellm(idle, model, monkeypatch):
    monkeypatch.setenv("HOSTED_VLLM_API_BASE", f"{model.url}/v1")
    await idle.start()
    file = project(cases(1), BOT | {"model": "hosted_vllm/agent", "parameters": {"temperature": 0.5}})
    slot = await idle.run_one(file, judge="hosted_vllm/judge")
    assert (slot.verdict, slot.agent_usage.tokens, slot.agent_usage.cost) == ("pass", 110, None)
    assert [call.body.get("temperature") for call in model.requests] == [0.5, None]

    model.agent = lambda _: refusal(401)
    assert "HOSTED_VLLM_API_KEY" in (await idle.run(file))[0].reason
    assert "ANTHROPIC_API_KEY" in (await idle.run(file, judge="anthropic/claude-sonnet-4-5"))[0].reason


async def test_one_request_that_always_fails_costs_its_own_slot_alone(cluster, model):
    model.judge = lambda request: refusal(500) if "Question 0" in request.text else quote_the_agent(request)
    execution, slots = await cluster.run(project(cases(3), concurrency=1))

    assert (execution.status, [slot.reason for slot in slots]) == ("finished", ["judge_error", None, None])
