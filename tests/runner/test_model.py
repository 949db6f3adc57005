"""A model with canned tools, and with real MCP servers."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from aiohttp import web
from pydantic import ValidationError

from jurat_domain.agents.model import ModelAgent
from jurat_domain.events import RunFailed
from jurat_domain.project import ProjectLaunch
from jurat_formats.project_file import read_project
from tests.runner.support import EXAMPLES, types
from tests.support.model import completion, serving
from tests.support.projects import BOT, checked, project
from tests.support.waiting import free_port

COUNTER = [sys.executable, str(Path(__file__).with_name("mcp_counter.py"))]
SECRET = "s3cret-of-the-counter"
PING = {"name": "ping", "result": "pong"}


def call(name, arguments="{}", **more):
    return {"id": f"id-{name}", "type": "function", "function": {"name": name, "arguments": arguments}, **more}


def using(*calls, **message):
    """A model that answers each message of the user with these calls, and their results with "Done"."""
    return lambda request: (
        "Done" if request.body["messages"][-1]["role"] == "tool" else completion(None, tool_calls=calls, **message)
    )


def with_server(server, **more):
    return BOT | {"mcp_servers": {"counter": server}, **more}


async def results(cluster, slot):
    return [(step.text, step.is_error) for step in await cluster.record(slot) if step.type == "tool_result"]


@pytest.fixture(params=["stdio", "http"])
async def counter(request, monkeypatch):
    monkeypatch.setenv("JURAT_SECRET_TOKEN", SECRET)
    if request.param == "stdio":
        yield {"command": COUNTER, "env": {"TOKEN": "${secret:TOKEN}"}}
        return
    port = free_port()
    with subprocess.Popen([*COUNTER, str(port)]) as server:
        try:
            async with asyncio.timeout(60):
                while not any(c.status == "LISTEN" for c in psutil.Process(server.pid).net_connections()):
                    await asyncio.sleep(0.05)
            yield {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"X-Token": "${secret:TOKEN}"}}
        finally:
            server.kill()


async def test_one_session_serves_a_conversation_and_calls_are_recorded_by_server_and_name(counter, cluster, model):
    model.agent = using(call("counter__add", '{"amount": 2}'), call("who_am_i"), call("refuse"), call("add"))
    agent = with_server(counter, tools=[{"name": "add", "result": "canned"}])
    slot = await cluster.run_one(project(checked(turns=["More"]), agent))

    calls = [(step.server, step.name) for step in await cluster.record(slot) if step.type == "tool_call"]
    assert calls == [("counter", "add"), ("counter", "who.am.i"), ("counter", "refuse"), (None, "add")] * 2
    first, token, refused, canned, second, *_ = await results(cluster, slot)
    assert (slot.verdict, first[0], second[0], token[0], canned[0]) == ("pass", "2", "4", "[masked]", "canned")
    assert refused[1] and "not today" in refused[0]
    assert SECRET.encode() not in await cluster.stored_bytes()


async def test_a_server_that_drops_is_an_error(counter, cluster, model):
    model.agent = using(call("die"))
    slot = await cluster.run_one(project(checked(), with_server(counter)))
    assert slot.status == "error"
    assert "the MCP server counter failed" in (await cluster.events(RunFailed))[0].message


async def test_a_hanging_tool_meets_the_time_limit_and_leaves_its_record_and_no_program(counter, cluster, model):
    model.agent = using(call("pid"), call("hang"))
    slot = await cluster.run_one(project(checked(time_limit=1.5), with_server(counter)))
    *_, pid, last = await cluster.record(slot)
    assert (slot.status, last.name, psutil.pid_exists(int(pid.text))) == ("time_limit", "hang", "url" in counter)


@pytest.fixture
def url():
    async def refuse(_):
        return web.Response(status=401)

    async def flood(request):
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        await response.prepare(request)
        while True:
            await response.write(b" " * 1_000_000)

    app = web.Application()
    app.add_routes([web.post("/locked", refuse), web.post("/flood", flood)])
    with serving(app) as address:
        yield address


async def test_a_server_that_is_of_no_use_is_an_error_that_names_the_cause(cluster, model, url):
    python = [sys.executable, "-S", "-c"]
    servers = [
        ("cannot start", {"command": ["no-such-program"]}),
        ("no database", {"command": [*python, "print('{\"jsonrpc', end=''); raise SystemExit('no database')"]}),
        ("50 MB", {"command": [*python, "while True: print('x' * 100_000, end='')"]}),
        ("HTTP 401", {"url": f"{url}/locked"}),
        ("50 MB", {"url": f"{url}/flood"}),
    ]
    agents = [with_server(server, id=f"a{n}") for n, (_, server) in enumerate(servers)]
    _, slots = await cluster.run(project(checked(), *agents))
    messages = {event.run_id: event.message for event in await cluster.events(RunFailed)}
    for slot, (cause, _) in zip(slots, servers, strict=True):
        assert slot.status == "error" and cause in messages[slot.run_id]
    assert not model.calls("agent")


async def test_canned_results_follow_the_arguments_and_mistakes_go_back_to_the_model(cluster, model):
    canned = [{"when": {"n": 1}, "result": {"ok": True}}, {"when": {"n": 2}, "error": "Locked"}]
    arguments = ['{"n": 1, "more": 0}', '{"n": 2}', '{"n": true}', '{"n": ', "[1]"]
    model.agent = using(*(call("find", text) for text in arguments), call("nope"), call("ping", "", id=None))
    slot = await cluster.run_one(project(checked(), BOT | {"tools": [{"name": "find", "results": canned}, PING]}))

    assert await results(cluster, slot) == [
        ('{"ok": true}', False),
        ("Locked", True),
        ("find has no result for these arguments", True),
        ('the arguments are not a JSON object: {"n": ', True),
        ("the arguments are not a JSON object: [1]", True),
        ("there is no tool 'nope'; choose from find, ping", True),
        ("pong", False),
    ]
    calls = [step for step in await cluster.record(slot) if step.type == "tool_call"]
    assert [step.same_reply for step in calls] == [False] + [True] * 6
    _, asked, *answers = model.calls("agent")[1].body["messages"]
    assert (slot.verdict, answers[1]["content"]) == ("pass", "Error: Locked")
    assert [c["id"] for c in asked["tool_calls"]] == [answer["tool_call_id"] for answer in answers]
    assert json.loads(asked["tool_calls"][3]["function"]["arguments"]) == {}


async def test_thinking_and_signatures_go_back_with_the_calls(cluster, model):
    thinking = {"reasoning_content": "Hm", "thinking_blocks": [{"type": "thinking", "thinking": "", "signature": "s"}]}
    signed = call("ping", extra_content={"google": {"thought_signature": "t"}})
    model.agent = using(signed, **thinking)
    slot = await cluster.run_one(project(checked(), BOT | {"tools": [PING]}))

    assert await types(cluster, slot) == ["user", "reasoning", "tool_call", "tool_result", "message"]
    sent_back = model.calls("agent")[1].body["messages"][1]
    assert sent_back == {"role": "assistant", "content": None, "tool_calls": [signed], **thinking}


@pytest.mark.parametrize(
    ("limits", "ending"), [({}, ("failed", 3, 3)), ({"budget": {"tokens": 200}}, ("budget_limit", 2, 1))]
)
async def test_an_endless_loop_ends_at_max_turns_or_the_budget(cluster, model, limits, ending):
    model.agent = lambda _: completion(None, tool_calls=[call("add", '{"amount": 1}')])
    slot = await cluster.run_one(project(checked(**limits), with_server({"command": COUNTER}, max_turns=3)))
    assert (slot.status, len(model.calls("agent")), len(await results(cluster, slot))) == ending


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([{"name": "a"}], "needs a result"),
        ([PING | {"error": "x"}], "not both"),
        ([PING, PING], "2 tools"),
        ([PING | {"parameters": {"order": "string"}}], "type: object"),
    ],
)
def test_a_tool_that_cannot_work_is_refused(tools, cause):
    with pytest.raises(ValidationError, match=cause):
        ModelAgent.model_validate(BOT | {"tools": tools})


def test_the_driver_leaves_the_mcp_sdk_unimported():
    code = "import sys, jurat_runner.drivers.model; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_the_example_passes(cluster, model, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    model.agent = using(*(call(name, '{"order": "A-1042"}') for name in ("lookup_order", "issue_refund")))
    request = read_project(EXAMPLES / "model/jurat.yaml")
    request.launch = ProjectLaunch()
    execution = await cluster.wait((await cluster.client.apply(request)).executions[0].id)
    (slot,) = await cluster.slots(execution.id)
    assert (execution.verdict, (await results(cluster, slot))[1]) == ("pass", ('{"refunded": 59.9}', False))


THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": "signed"}


@pytest.fixture
def anthropic(monkeypatch):
    bodies = []

    async def answer(request):
        bodies.append(await request.json())
        use = {"type": "tool_use", "id": "toolu_1", "name": "ping", "input": {}}
        content = [THOUGHT, use] if len(bodies) == 1 else [{"type": "text", "text": "Done"}]
        reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": content}
        return web.json_response(reply | {"stop_reason": "end_turn", "usage": {"input_tokens": 1, "output_tokens": 1}})

    app = web.Application()
    app.router.add_post("/v1/messages", answer)
    with serving(app) as address:
        monkeypatch.setenv("ANTHROPIC_API_BASE", address)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test-0123456789")
        yield bodies


async def test_anthropic_gets_its_signed_thinking_back_through_litellm(anthropic, cluster):
    slot = await cluster.run_one(project(checked(), BOT | {"model": "anthropic/claude-sonnet-4-5", "tools": [PING]}))
    _, asked, answered = anthropic[1]["messages"]
    assert (slot.verdict, asked["content"][0], answered["content"][0]["content"]) == ("pass", THOUGHT, "pong")
