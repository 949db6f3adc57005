"""Models are called directly (`openai/`) or through LiteLLM (`hosted_vllm/`), and their errors waste no execution."""

import time

import pytest

from jurat_llm.prices import listed_price
from tests.support.model import completion, echo, quote_the_agent, refusal
from tests.support.projects import BOT, cases, checked, project


@pytest.fixture(params=["openai", "hosted_vllm"])
def provider(request):
    return request.param


@pytest.fixture
def run(provider, cluster, model, monkeypatch):
    monkeypatch.setenv("HOSTED_VLLM_API_BASE", f"{model.url}/v1")
    file = project(cases(1), BOT | {"model": f"{provider}/agent", "parameters": {"temperature": 0.5}})
    return lambda judge=f"{provider}/judge": cluster.run(file, judge=judge)


async def test_a_run_is_judged(run, model):
    _, (slot,) = await run()
    assert (slot.verdict, slot.agent_usage.tokens, slot.agent_usage.cost) == ("pass", 110, None)
    assert [(call.kind, call.body["temperature"]) for call in model.requests[1:]] == [("agent", 0.5), ("judge", 0)]


async def test_a_refused_or_missing_key_is_named(run, model, provider, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    model.agent = lambda _: refusal(401)
    assert f"{provider.upper()}_API_KEY" in (await run())[0].reason
    assert "ANTHROPIC_API_KEY" in (await run("anthropic/claude-sonnet-4-5"))[0].reason


async def test_a_reply_that_stopped_short_is_kept_and_names_its_cause(run, model, cluster):
    for reason, ending in {
        "length": ("failed", "the reply was cut off (length)"),
        "content_filter": ("failed", "the reply was blocked (content_filter)"),
        "error": ("error", "the provider broke the reply off (error)"),
    }.items():
        model.agent = lambda _, reason=reason: completion("So far", reason)
        _, (slot,) = await run()
        assert (slot.status, slot.message, (await cluster.record(slot))[-1].text) == (*ending, "So far")


def test_a_price_is_the_same_with_and_without_litellm(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "unused")
    assert listed_price("openai/gpt-4o") == listed_price("gpt-4o") is not None


@pytest.mark.parametrize("who", ["agent", "judge"])
@pytest.mark.parametrize(
    ("status", "code", "told"),
    [(401, None, "OPENAI_API_KEY"), (429, "insufficient_quota", "quota")],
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


async def test_an_outage_beyond_the_patience_halts_with_the_cause(cluster, model):
    model.judge = lambda _: refusal(500, "on fire")
    execution, (slot, *_) = await cluster.run(project(cases(50), concurrency=2), patience=1)

    assert (execution.status, execution.verdict, execution.counts.unjudged) == ("halted", "none", 50)
    assert "on fire" in execution.reason
    assert (slot.reason, slot.evaluation_results[0].outcome) == ("judge_error", "error")


async def test_one_request_that_always_fails_costs_its_own_slot_alone(cluster, model):
    model.judge = lambda request: refusal(500) if "Question 0" in request.text else quote_the_agent(request)
    execution, slots = await cluster.run(project(cases(3), concurrency=1))

    assert (execution.status, [slot.reason for slot in slots]) == ("finished", ["judge_error", None, None])


async def test_a_flagged_input_costs_its_own_slot_and_is_not_sent_again(cluster, model):
    flagged = "m requires moderation on OpenAI. Your input was flagged."
    model.agent = lambda request: refusal(403, flagged) if "Question 0" in request.text else echo(request)
    execution, slots = await cluster.run(project(cases(2)))

    assert (execution.status, [slot.status for slot in slots]) == ("finished", ["error", "completed"])
    assert len(model.calls("agent")) == 2
