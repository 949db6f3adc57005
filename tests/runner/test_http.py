"""The `http` kind, against real servers on loopback."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest
import yaml
from aiohttp import test_utils, web

from examples.http.server import app as example
from jurat_domain.events import RunFailed
from jurat_domain.refusals import Refusal
from tests.runner.support import EXAMPLES, texts
from tests.support.model import refusal
from tests.support.projects import checked, project, said, used_tool
from tests.support.waiting import free_port

SECRET = "hunter2-0123456789"


def chat(model, /, **more):
    return {"id": "web", "kind": "http", "url": f"{model.url}/v1", **more}


def delta(finish=None, **fields):
    return f"data: {json.dumps({'choices': [{'delta': fields, 'finish_reason': finish}]}, ensure_ascii=False)}\r\n\r\n"


@asynccontextmanager
async def serving(app):
    async with test_utils.TestServer(app) as server:
        yield f"http://127.0.0.1:{server.port}"


def app_of(handler):
    app = web.Application()
    app.router.add_post("/{name}", handler)
    return app


async def opened(request, kind="text/event-stream"):
    response = web.StreamResponse(headers={"Content-Type": kind})
    await response.prepare(request)
    return response


async def test_the_example_passes(cluster):
    text = (EXAMPLES / "http/jurat.yaml").read_text()
    async with serving(example) as url:
        slot = await cluster.run_one(yaml.safe_load(text.replace("http://127.0.0.1:8101", url)))
    assert slot.verdict == "pass"


async def test_a_chat_endpoint_gets_the_conversation_and_a_key_for_each_turn(cluster, model):
    execution, (slot,) = await cluster.run(project(checked(turns=["More"]), chat(model, model="m"), context="Rules"))

    first, second = model.requests
    assert await texts(cluster, slot) == ["Go", "You said: Go", "More", "You said: More"]
    assert (second.body["model"], second.text) == ("m", "Rules\nGo\nYou said: Go\nMore")
    assert first.headers["Idempotency-Key"] == slot.run_id != second.headers["Idempotency-Key"]
    assert execution.agent_usage.tokens == 220


async def test_the_prompt_stays_data_and_neither_secret_nor_cookie_is_kept(idle, monkeypatch):
    monkeypatch.setenv("JURAT_SECRET_KEY", SECRET + "\n")
    await idle.start()
    seen, prompt = [], '", "x": "${secret:KEY} {{run_id}} \\1 é\n'

    async def answer(request):
        seen.append((request.headers, await request.json()))
        steps = used_tool("look", "{}", request.headers["Authorization"]) + said("Done")
        return web.json_response({"data": [{"steps": steps}]}, headers={"Set-Cookie": "a=b"})

    body = {"q": "<{{prompt}}>${secret:KEY}", "all": [1, "{{messages}}"]}
    async with serving(app_of(answer)) as url:
        agent = {"id": "web", "kind": "http", "url": f"{url}/a", "body": body, "answer": "data[-1].steps"}
        agent["headers"] = {"Authorization": "Bearer ${secret:KEY}"}
        slot = await idle.run_one(project(checked({"tool_called": "look"}, prompt=prompt, turns=["More"]), agent))

    assert seen[0][1] == {"q": f"<{prompt}>{SECRET}\n", "all": [1, {"role": "user", "content": prompt}]}
    assert (slot.verdict, seen[1][0]["Authorization"], seen[1][0].get("Cookie")) == ("pass", f"Bearer {SECRET}", None)
    assert SECRET.encode() not in await idle.stored_bytes()


async def test_streams_are_put_together_wherever_they_are_cut(cluster):
    streams = {
        "chat": ": hello\r\n\r\n"
        + delta(tool_calls=[{"index": 0, "id": "1", "function": {"name": "look", "arguments": '{"a"'}}])
        + delta("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ": 1}"}}])
        + delta(role="tool", tool_call_id="1", content="found")
        + delta(content="Dé")
        + delta("stop", content=" jà")
        + "data: [DONE]\r\n\r\n",
        "lines": '{"t": "Dé"}\n{"other": 1}\n{"t": " jà"}',
    }

    async def answer(request):
        name = request.match_info["name"]
        response = await opened(request, "text/event-stream" if name == "chat" else "application/x-ndjson")
        for byte in streams[name].encode():
            await response.write(bytes([byte]))
            await asyncio.sleep(0.0005)
        return response

    async with serving(app_of(answer)) as url:
        one = {"id": "a", "kind": "http", "url": f"{url}/chat", "stream": True}
        other = {"id": "b", "kind": "http", "url": f"{url}/lines", "body": {"q": "{{prompt}}"}, "answer": "t"}
        _, slots = await cluster.run(project(checked(), one, other))

    _, call, result, message = await cluster.record(slots[0])
    assert (call.name, call.arguments, result.text, message.text) == ("look", {"a": 1}, "found", "Dé jà")
    assert await texts(cluster, slots[1]) == ["Go", '{"other": 1}', "Dé jà"]
    assert [slot.verdict for slot in slots] == ["pass", "pass"]


async def test_bad_behaviour_costs_one_run_and_keeps_what_was_said(cluster):
    async def answer(request):
        name = request.match_info["name"]
        if name in ("crash", "page", "other"):
            return web.Response(status=500 if name == "crash" else 200, text="{}" if name == "other" else "<html>")
        response = await opened(request)
        await response.write(delta(content="So far").encode())
        if name == "half":
            await response.write(b'data: {"choi')
        elif name == "drop":
            await asyncio.sleep(0.2)
            request.transport.abort()
        elif name == "hang":
            await asyncio.sleep(60)
        while name == "endless":
            await response.write(b"x" * 1_000_000)
        return response

    endings = {"crash": "failed", "page": "failed", "other": "failed", "half": "failed", "endless": "failed"}
    endings |= {"drop": "error", "early": "error", "hang": "time_limit"}
    async with serving(app_of(answer)) as url:
        agents = [{"id": name, "kind": "http", "url": f"{url}/{name}"} for name in endings]
        execution, slots = await cluster.run(project(checked(time_limit=3), *agents))

    assert (execution.status, {slot.agent: slot.status for slot in slots}) == ("finished", endings)
    kept = {slot.agent for slot in slots if await texts(cluster, slot) == ["Go", "So far"]}
    assert kept == {"half", "endless", "drop", "early", "hang"}


async def test_retry_after_is_obeyed_off_the_agents_clock(cluster, model):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return refusal(429, **{"Retry-After": "1.5"}) if len(times) == 1 else "ok"

    model.agent = answer
    assert (await cluster.run_one(project(checked(time_limit=1), chat(model)))).verdict == "pass"
    assert times[1] - times[0] >= 1.5


async def test_a_gateway_error_on_one_prompt_does_not_halt_the_others(cluster, model):
    model.agent = lambda request: refusal(502) if request.text == "bad" else asyncio.sleep(0.03, "ok")
    scenarios = [checked(id=f"s{n}", prompt="fine" if n else "bad")[0] for n in range(25)]
    execution, slots = await cluster.run(project(scenarios, chat(model), concurrency=2), patience=5)
    assert (execution.status, execution.counts.passed, slots[0].status) == ("finished", 24, "error")


@pytest.mark.parametrize(("status", "hint"), [(401, "headers"), (404, "url"), (307, "redirect")])
async def test_what_only_a_person_can_mend_halts(cluster, model, status, hint):
    model.agent = lambda _: refusal(status, Location=f"{model.url}/v1/chat/completions")
    execution, _ = await cluster.run(project(checked(), chat(model)))
    assert (execution.status, hint in execution.reason, len(model.requests)) == ("halted", True, 1)


async def test_a_server_that_stays_down_halts_when_patience_ends(cluster):
    agent = {"id": "web", "kind": "http", "url": f"http://127.0.0.1:{free_port()}/v1"}
    execution, _ = await cluster.run(project(checked(), agent), patience=1)
    assert (execution.status, "cannot connect" in execution.reason) == ("halted", True)
    assert all(ending.status != "failed" for ending in await cluster.events(RunFailed))


@pytest.mark.parametrize(("text", "cause"), [("{{promt}}", "unknown placeholder"), ("Hello", "body needs")])
async def test_a_body_that_would_not_carry_the_prompt_is_refused(idle, model, text, cause):
    with pytest.raises(Refusal, match=cause):
        await idle.apply(project(checked(), chat(model, body={"q": text})))


async def test_an_error_event_fails_a_stream_that_has_begun_to_answer(cluster):
    async def answer(_):
        events = [{"event": "message", "answer": "So far"}, {"event": "error", "status": 400, "message": "Broken"}]
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=text, content_type="text/event-stream")

    async with serving(app_of(answer)) as url:
        agent = {"id": "web", "kind": "http", "url": f"{url}/a", "body": {"q": "{{prompt}}"}, "answer": "answer"}
        slot = await cluster.run_one(project(checked(), agent))
    assert (slot.status, "Broken" in slot.message) == ("failed", True)
