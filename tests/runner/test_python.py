import shutil

import pytest

from jurat_domain.events import RunCompleted, RunFailed
from jurat_runner.drivers.python import warm
from tests.runner.support import EXAMPLES, example, function, types
from tests.support.model import completion, refusal
from tests.support.projects import checked, project
from tests.support.waiting import alive, eventually

LANGGRAPH = """
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
def lookup(order: str) -> str:
    "Find an order."
    return "shipped"
graph = create_agent(ChatOpenAI(model="agent", max_retries=0), [lookup])
def run(prompt, messages):
    return graph.invoke({"messages": messages})
"""
PYDANTIC_AI = """
from openai import AsyncOpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
def lookup(order: str) -> str:
    return "shipped"
provider = OpenAIProvider(openai_client=AsyncOpenAI(max_retries=0))
agent, history = Agent(OpenAIChatModel("agent", provider=provider), tools=[lookup]), []
async def run(prompt):
    result = await agent.run(prompt, message_history=history)
    history[:] = result.all_messages()
    return result if len(history) == 4 else history
"""
THREAD = "import threading, time; threading.Thread(target=time.sleep, args=[99], daemon=True).start()\n"


def prompts(*texts, **more):
    return [{**checked(**more)[0], "id": text, "prompt": text} for text in texts]


async def answers(cluster, agent, scenarios=None, **more):
    _, slots = await cluster.run(project(scenarios or checked(), agent, **more))
    return [(await cluster.record(slot))[-1].text for slot in slots]


async def test_the_example_passes(cluster):
    shutil.copy(EXAMPLES / "python/shop.py", cluster.folder)
    assert (await cluster.run_one(example("python"))).verdict == "pass"


@pytest.mark.parametrize("code", [LANGGRAPH, PYDANTIC_AI], ids=["langgraph", "pydantic-ai"])
async def test_a_framework_has_each_turn_recorded_once_and_is_not_blamed_for_a_rate_limit(cluster, model, code):
    def reply(request):
        last = request.body["messages"][-1]
        if last["content"] == "busy":
            return refusal(429)
        call = {"id": "c", "type": "function", "function": {"name": "lookup", "arguments": '{"order": "A"}'}}
        return "It left." if last["role"] == "tool" else completion(None, "tool_calls", tool_calls=[call])

    model.agent = reply
    scenarios = [*prompts("Go", turns=["And?"]), *prompts("busy")]
    _, (talk, busy) = await cluster.run(project(scenarios, function(cluster, code, env=model.env)))
    assert (talk.status, busy.status) == ("completed", "error"), await cluster.events(RunFailed)
    record = await cluster.record(talk)
    assert [step.type for step in record] == ["user", "tool_call", "tool_result", "message"] * 2
    assert (record[5].arguments, record[6].text, record[7].text) == ({"order": "A"}, "shipped", "It left.")
    assert [run.usage.tokens for run in await cluster.events(RunCompleted)] == [440]


@pytest.mark.parametrize(("lead", "imports"), [("", 1), (THREAD, 3), ("kept = open(__file__)\n", 3)])
async def test_runs_share_an_import_where_that_is_safe_and_never_state_or_files(cluster, lead, imports):
    code = """import os
print('{"noise'); importer, calls = os.getpid(), []
def run(prompt):
    os.write(1, b'{"text": "noise"}\\n'); calls.append(open("made", "x"))
    return f"{importer} {len(calls)}"
"""
    said = await answers(cluster, function(cluster, lead + code), repetitions=3)
    assert len(set(said)) == imports
    assert {text.split()[1] for text in said} == {"1"}


async def test_an_edit_is_run_at_once_even_outside_the_sources(cluster):
    agent = function(cluster, "from words import WORD\ndef run(prompt): return WORD", sources=["mine.py"])
    for word in ("one", "two"):
        (cluster.folder / "words.py").write_text(f"WORD = {word!r}")
        assert await answers(cluster, agent) == [word]
    assert await answers(cluster, function(cluster, "def run(prompt): return 'new'")) == ["new"]


async def test_the_context_leads_the_prompt_unless_the_function_asks_for_it(cluster):
    asking = function(cluster, "def run(prompt, context): return f'{prompt}|{context}'")
    assert await answers(cluster, asking, context="Rules") == ["Go|Rules"]
    plain = function(cluster, "def run(messages): return messages[0]['content']")
    assert await answers(cluster, plain, checked(turns=["And?"]), context="Rules") == ["Rules\n\nGo"]


@pytest.mark.parametrize("lead", ["", THREAD], ids=["forked", "started"])
async def test_bad_behaviour_costs_one_run(cluster, lead):
    code = """import os, subprocess
from pathlib import Path
from jurat_domain.limits import MAX_BYTES
class RateLimitError(Exception): pass
def run(prompt):
    if prompt == "raise": raise ValueError("my bug")
    if prompt == "wrapped": raise RuntimeError("no") from RateLimitError()
    if prompt == "exit": os._exit(3)
    if prompt == "huge": return "x" * (MAX_BYTES + 2**21)
    if prompt == "hang":
        orphan = subprocess.check_output("sleep 99 >/dev/null & echo $!", shell=True, start_new_session=True)
        Path(__file__).with_name("pids").write_text(f"{os.getpid()} {int(orphan)}")
        while True: print("more")
    return None if prompt == "none" else "fine \\0 \\ud800"
"""
    scenarios = [*prompts("raise", "wrapped", "exit", "huge", "none", "ok")]
    scenarios += prompts("talk", turns=["hang"], time_limit=2)
    _, slots = await cluster.run(project(scenarios, function(cluster, lead + code)))
    assert [s.status for s in slots] == ["failed", "error", "failed", "failed", "failed", "completed", "time_limit"]
    messages = " ".join(run.message for run in await cluster.events(RunFailed))
    assert all(words in messages for words in ("ValueError: my bug", "code 3", "limit of", "not NoneType"))
    assert await types(cluster, slots[-1]) == ["user", "message", "user"]
    await eventually(lambda: not any(alive(int(pid)) for pid in (cluster.folder / "pids").read_text().split()), 5)


@pytest.mark.parametrize(
    ("code", "cause"), [("import not_there", "No module named 'not_there'"), ("def run(): pass", "take the prompt")]
)
async def test_a_function_that_cannot_be_loaded_halts_with_the_cause(cluster, code, cause):
    execution, _ = await cluster.run(project(checked(), function(cluster, code), repetitions=5))
    assert execution.status == "halted"
    assert cause in execution.model_dump_json()


async def test_an_idle_process_ends(cluster, monkeypatch):
    monkeypatch.setattr(warm, "IDLE_SECONDS", 0.05)
    (pid,) = await answers(cluster, function(cluster, "import os\ndef run(prompt): return os.getppid()"))
    await eventually(lambda: not alive(int(pid)), 5)


async def test_a_runner_that_starts_no_programs_imports_nothing(idle, monkeypatch):
    monkeypatch.setenv("JURAT_PROGRAMS", "off")
    await idle.start()
    execution, _ = await idle.run(project(checked(), function(idle, "open(__file__ + '.ran', 'w')")))
    assert execution.status == "halted"
    assert not (idle.folder / "mine.py.ran").exists()


async def test_in_the_sandbox_each_run_has_a_process_of_its_own(idle, monkeypatch):
    monkeypatch.setenv("JURAT_PROGRAMS", "sandboxed")
    await idle.start()
    agent = function(idle, "import uuid\nID = uuid.uuid4().hex\ndef run(prompt): return 'import ' + ID")
    assert len(set(await answers(idle, agent, repetitions=2))) == 2
