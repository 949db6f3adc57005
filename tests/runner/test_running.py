"""Agents are run, and every run ends."""

import asyncio
import json
import sys

import pytest

from jurat_bus.log import now
from jurat_domain.endings import ending_of
from jurat_domain.events import RunCompleted, RunInterrupted, RunStarted
from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.replies import reported_fault
from jurat_domain.scenario import NO_USAGE, Budget
from tests.runner.support import command, shell, types
from tests.support.model import completion
from tests.support.projects import BOT, asked, cases, checked, printing, project, said, script, used_tool
from tests.support.waiting import alive, eventually


async def test_each_scenario_agent_and_repetition_has_a_slot_and_its_own_call_of_the_agent(cluster, model):
    execution, slots = await cluster.run(project(cases(2), BOT, script("print('hi')"), repetitions=2))

    assert [(s.scenario, s.agent, s.repetition) for s in slots] == [
        (f"case-{n}", agent, repetition) for n in (0, 1) for agent in ("bot", "script") for repetition in (1, 2)
    ]
    assert (execution.verdict, execution.counts.passed) == ("pass", 8)
    assert (len(model.calls("agent")), len(model.calls("judge"))) == (4, 4)
    assert (execution.agent_usage.tokens, execution.judge_usage.tokens) == (440, 440)
    assert execution.judge_usage.cost is None


async def test_the_agent_gets_the_context_and_never_an_expectation(cluster, model):
    scenario = {"id": "s", "prompt": "Hello", "expectation": "THE-ANSWER-KEY"}
    spy = script("import os, sys; print(sys.stdin.read(), os.environ, os.listdir())")
    _, (_, spied) = await cluster.run(project([scenario], BOT, spy, context="THE-CONTEXT"))

    for seen in (model.calls("agent")[0].text, (await cluster.record(spied))[-1].text):
        assert "THE-CONTEXT" in seen
        assert "THE-ANSWER-KEY" not in seen
    assert all("THE-CONTEXT" in call.text for call in model.calls("judge"))


async def test_chat_messages_on_stdout_become_the_record(cluster):
    agent = printing(used_tool("lookup", '{"order": 7}', "found") + said("Here it is."))
    slot = await cluster.run_one(project(checked({"tool_called": "lookup", "arguments": {"order": 7}}), agent))

    assert slot.verdict == "pass"
    assert await types(cluster, slot) == ["user", "tool_call", "tool_result", "message"]


async def test_each_attempt_has_a_fresh_folder_and_real_pipes(cluster):
    agent = shell("ls; touch left; cat /dev/stdin > /dev/stdout")
    execution, _ = await cluster.run(project(checked({"equals": "Go"}), agent, repetitions=3, concurrency=1))

    assert execution.verdict == "pass"


async def test_the_agents_own_failure_is_not_retried_or_judged(cluster, model):
    execution, (slot,) = await cluster.run(project(cases(1), script("import sys; print('half'); sys.exit('boom')")))

    assert (slot.status, slot.verdict, slot.reason, slot.score, slot.attempts) == ("failed", "none", "failed", None, 1)
    assert "boom" in slot.message
    assert (await cluster.record(slot))[-1].text == "half"
    assert (execution.verdict, execution.counts.agent_faults, model.calls("judge")) == ("fail", 1, [])


async def test_an_error_is_retried_before_the_ending_is_written(cluster, tmp_path):
    flag = tmp_path / "flag"
    once = script(f"import os; os.path.exists('{flag}') or (open('{flag}', 'w'), os._exit(75)); print('ok')")
    slot = await cluster.run_one(project(checked(), once))

    assert (slot.verdict, slot.attempts) == ("pass", 2)


async def test_a_program_that_cannot_start_is_an_error_after_three_attempts(cluster):
    execution, (slot,) = await cluster.run(project(checked(), command("no-such")))

    assert (slot.status, slot.attempts, execution.verdict, execution.counts.unjudged) == ("error", 3, "none", 1)
    assert "no-such cannot start" in slot.message


async def test_a_hung_run_costs_that_run_alone_and_its_whole_tree_is_ended(cluster):
    code = (
        "import subprocess, sys, time\n"
        "if sys.stdin.read() != 'Go': print('fine'); sys.exit()\n"
        "escaped = subprocess.run('setsid sleep 600 >/dev/null & echo $!', shell=True, stdout=subprocess.PIPE)\n"
        "print(int(escaped.stdout), subprocess.Popen(['sleep', '600']).pid, flush=True); time.sleep(600)"
    )
    execution, (hung, *_) = await cluster.run(project(checked(time_limit=2) + cases(5), script(code), concurrency=2))

    assert (hung.status, execution.counts.agent_faults, execution.counts.passed) == ("time_limit", 1, 5)
    pids = [int(pid) for pid in (await cluster.record(hung))[-1].text.split()]
    assert len(pids) == 2
    await eventually(lambda: not any(map(alive, pids)))


async def test_a_run_longer_than_the_ack_wait_is_not_started_twice(idle, monkeypatch):
    monkeypatch.setenv("JURAT_ACK_WAIT", "1.5")
    await idle.start()
    await idle.start("runner")
    slot = await idle.run_one(project(checked(), script("import time; time.sleep(4); print('ok')")))

    assert slot.verdict == "pass"
    assert len(await idle.events(RunStarted)) == 1


async def test_shutdowns_use_up_no_attempts(cluster, model):
    model.agent = lambda _: asyncio.sleep(600 if len(model.requests) < 7 else 0, "done")
    execution = await cluster.launch(project(checked()))
    for calls in range(1, 7):
        await eventually(lambda calls=calls: len(model.requests) == calls)
        await cluster.stop("runner")
        await cluster.start("runner")

    assert (await cluster.wait(execution)).verdict == "pass"
    assert [event.cause for event in await cluster.events(RunInterrupted)] == ["shutdown"] * 6


async def test_a_budget_holds_the_agent_and_not_the_judge(cluster, model):
    model.agent = lambda request: completion("ok", prompt_tokens=500 if "1" in request.text else 1)
    _, slots = await cluster.run(project(cases(2, budget={"tokens": 50})))

    assert [(slot.status, slot.verdict) for slot in slots] == [("completed", "pass"), ("budget_limit", "none")]


async def test_a_cost_budget_needs_a_price(cluster, model):
    unpriced, _ = await cluster.run(project(checked(budget={"cost": 1})))
    assert (unpriced.status, model.requests) == ("halted", [])
    assert "JURAT_PRICES" in unpriced.reason

    priced = await cluster.run_one(project(checked(budget={"cost": 1e-9}), BOT | {"model": "openai/gpt-4o"}))
    assert priced.status == "budget_limit"
    assert priced.agent_usage.cost > 0


async def test_no_more_than_the_concurrency_is_under_way(cluster, model):
    model.agent = lambda _: asyncio.sleep(0.05, "ok")
    await cluster.run(project(checked(), repetitions=20, concurrency=3))

    assert model.most_in_flight == 3


async def test_a_large_execution_does_not_hold_up_a_small_one_and_is_cancelled_whole(cluster, model):
    model.agent = lambda request: asyncio.sleep(600 if "Go" in request.text else 0, "ok")
    large = await cluster.launch(project(checked(), id="large", repetitions=5000, concurrency=20))
    assert (await cluster.run(project(cases(3))))[0].verdict == "pass"

    await cluster.client.cancel(large)
    ended = await cluster.wait(large)

    assert (ended.status, ended.verdict, ended.counts.unjudged) == ("cancelled", "none", 5000)
    assert {(slot.status, slot.verdict) for slot in await cluster.slots(large)} == {("cancelled", "none")}
    await eventually(lambda: model.in_flight == 0)


async def test_an_execution_is_cancelled_even_with_no_runner(idle):
    await idle.start("api", "projector", "scheduler")
    execution = await idle.launch(project(checked()))
    await idle.client.cancel(execution)

    assert (await idle.wait(execution)).counts.unjudged == 1


async def test_a_launch_pins_the_version_and_other_sources_are_an_error(idle, tmp_path):
    await idle.start("api", "projector", "scheduler", "verdict", "judge")
    file = project(checked(), command([sys.executable, "./agent.py"]))
    (tmp_path / "agent.py").write_text("print('one')")
    first = await idle.launch(file)
    assert not (await idle.apply(file)).agents[0].changed
    (tmp_path / "agent.py").write_text("print('two')")
    second = await idle.launch(file)
    await idle.start("runner")

    assert [(await idle.wait(e)).agents[0].version for e in (first, second)] == [1, 2]
    (stale,), (fresh,) = await idle.slots(first), await idle.slots(second)
    assert (stale.status, fresh.verdict) == ("error", "pass")
    assert "agent.py" in stale.message


async def test_selectors_choose_by_label_number_or_latest(cluster, model):
    for system in ("one", "two", "three"):
        await cluster.apply(project(checked(), BOT | {"system": system}))
    await cluster.client.label("bot@2", "prod")
    execution, _ = await cluster.run(project(checked(), BOT | {"system": "three"}), agents=["bot@1", "bot@prod", "bot"])

    assert [agent.version for agent in execution.agents] == [1, 2, 3]
    assert {call.body["messages"][0]["content"] for call in model.requests} == {"one", "two", "three"}
    with pytest.raises(Refusal, match="no version or label 'staging'"):
        await cluster.launch(project(checked()), agents=["bot@staging"])


async def test_secrets_reach_the_agent_and_never_the_log(idle, model, monkeypatch):
    monkeypatch.setenv("JURAT_SECRET_SHOP", "hunter2-secret")
    await idle.start()
    code = "import os, sys; print(sorted(os.environ), os.environ['TOKEN']); sys.exit(os.environ['TOKEN'])"
    slot = await idle.run_one(project(checked(), script(code, env={"TOKEN": "${secret:SHOP}"})))

    text = (await idle.record(slot))[-1].text
    assert text.endswith("[masked]")
    assert not any(name in text for name in ("JURAT_SECRET", "JURAT_NATS", "JURAT_ADMIN", "POSTGRES", "OPENAI"))
    assert b"hunter2" not in await idle.stored_bytes()

    missing, _ = await idle.run(project(checked(), script("", env={"T": "${secret:OTHER}"})))
    assert missing.status == "halted"
    assert "JURAT_SECRET_OTHER" in missing.reason


async def test_a_runner_starts_no_program_unless_allowed(idle, monkeypatch, tmp_path):
    monkeypatch.delenv("JURAT_PROGRAMS")
    await idle.start()
    execution, _ = await idle.run(project(checked(), script(f"open('{tmp_path}/ran', 'w')")))

    assert "JURAT_PROGRAMS" in execution.reason
    assert not (tmp_path / "ran").exists()


async def test_nul_bytes_lone_surrogates_and_twenty_megabytes_pass_through(cluster, model):
    model.judge = lambda _: '{"quotes":["a\\u0000b"],"reasoning":"\\ud800\\u0000","answer":"yes","confidence":1}'
    code = r"import json; print(json.dumps([{'role': 'assistant', 'content': 'a\0b\ud800' + 'x ' * 10**7 + 'end'}]))"
    slot = await cluster.run_one(project(asked({"check": {"matches": "end$"}}, "Odd?\0\udc00"), script(code)))

    assert slot.verdict == "pass"
    assert slot.evaluation_results[1].evidence[0].quote == "a\0b"
    assert (await cluster.record(slot))[-1].text == "a\0b\ufffd" + "x " * 10**7 + "end"


async def test_a_program_that_never_reads_its_input_runs_once(cluster):
    _, slots = await cluster.run(project(checked(), command("echo hi"), repetitions=60))

    assert {(slot.verdict, slot.attempts) for slot in slots} == {("pass", 1)}


@pytest.mark.parametrize(
    ("budget", "usage", "verdict"),
    [
        ({"tokens": 50}, None, "none"),
        ({"cost": 1}, None, "none"),
        ({"tokens": 50}, {"cost": 0.1}, "none"),
        ({"tokens": 50}, {"prompt_tokens": 5}, "pass"),
        ({"tokens": 50, "cost": 1}, {"cost": 0}, "pass"),
    ],
)
async def test_a_budget_that_cannot_be_confirmed_gives_no_pass(cluster, budget, usage, verdict):
    lines = [{"role": "assistant", "content": "ok"}, *([{"usage": usage}] if usage else [])]
    agent = script("\n".join(f"print({json.dumps(line)!r})" for line in lines))
    slot = await cluster.run_one(project(checked(budget=budget), agent))

    assert (slot.verdict, slot.attempts, slot.message) == (verdict, 1, NO_USAGE if verdict == "none" else None)
    transcript = Transcript(record=await cluster.record(slot), usage=slot.agent_usage)
    imported = ending_of(slot.run_id, transcript, Budget(**budget), now())
    assert isinstance(imported, RunCompleted) == (verdict == "pass")


async def test_a_budget_needs_the_usage_of_every_turn_and_of_the_last_reply(cluster):
    counted = {"role": "assistant", "content": "ok", "usage": {"prompt_tokens": 5}}
    forgetful = script(f"import sys\nprint('ok' if 'more' in sys.stdin.read() else {json.dumps(counted)!r})")
    slot = await cluster.run_one(project(checked(budget={"tokens": 50}, turns=["more"]), forgetful))
    assert (slot.verdict, slot.message) == ("none", NO_USAGE)

    lines = [counted, {"role": "tool", "content": "found"}, {"role": "assistant", "content": "ok"}]
    slot = await cluster.run_one(project(checked(budget={"tokens": 50}), script(f"print({json.dumps(lines)!r})")))
    assert (slot.verdict, slot.message) == ("none", NO_USAGE)


@pytest.mark.parametrize(
    ("report", "cause"),
    [("API Error: 401 bad key", "provider"), ("API Error: Request timed out.", "provider"), ("KeyError: 401", "agent")],
)
def test_a_refused_key_or_a_silent_provider_is_not_the_agents_fault(report, cause):
    assert reported_fault(report).cause == cause
