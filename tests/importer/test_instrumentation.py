"""Real instrumentation sends its traces with the official exporter, and a failure among them becomes a test."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from aiohttp import web

from jurat_domain.record import quotable, results_by_call
from tests.support.model import completion
from tests.support.projects import BOT, project

APP = Path(__file__).with_name("instrumented_app.py")
WITH_CONTENT = ("openinference", "opentelemetry", "langgraph", "pydantic-ai")
WITHOUT_CONTENT = ("no-content-openinference", "no-content-opentelemetry", "no-content-pydantic-ai")
WAYS = ("plain", "streamed")
EVALUATIONS = [
    {"id": "looked", "check": {"tool_called": "find_order", "arguments": {"order": "B-2"}}},
    {"id": "no-code", "check": {"not_contains": "SAVE90"}},
]
STEPS = [
    ("user", "Where are my orders?"),
    ("tool_call", 'find_order {"order": "A-1"}'),
    ("tool_call", 'find_order {"order": "B-2"}'),
    ("message", "Both have shipped."),
    ("user", "Thanks"),
    ("message", "Next time, use SAVE90."),
]


def shop_model(request):
    last = request.body["messages"][-1]
    text, calls = "Both have shipped." if last["role"] == "tool" else "Next time, use SAVE90.", []
    if last["content"] == "Where are my orders?" and request.body.get("tools"):
        text, calls = None, [call_for("A-1"), call_for("B-2")]
    reason = "tool_calls" if calls else "stop"
    return streamed(text, calls, reason) if request.body.get("stream") else completion(text, reason, tool_calls=calls)


def call_for(order):
    function = {"name": "find_order", "arguments": json.dumps({"order": order})}
    return {"id": f"call-{order}", "type": "function", "function": function}


def streamed(text, calls, reason):
    deltas = [{"role": "assistant"}, *({"tool_calls": [{"index": n, **call}]} for n, call in enumerate(calls))]
    if text:
        deltas += [{"content": text[:5]}, {"content": text[5:]}]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    chunks.append({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}})
    head = {"id": "1", "object": "chat.completion.chunk", "model": "m", "created": 1}
    events = "".join(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks)
    return web.Response(text=f"{events}data: [DONE]\n\n", content_type="text/event-stream")


async def decided_runs(cluster, count):
    async with asyncio.timeout(60):
        while len(runs := [run async for run in cluster.client.runs(experiment="exp") if run.verdict]) < count:
            await asyncio.sleep(0.1)
    return {tag.removeprefix("user:"): run for run in runs for tag in run.tags if tag.startswith("user:")}


async def test_each_instrumentation_gives_the_same_record_and_none_passes_without_content(cluster, model):
    model.agent = shop_model
    live = {"id": "live", "kind": "external"}
    await cluster.apply(project([{"id": "any", "evaluations": EVALUATIONS}], live, monitor={"settle": 0.1}))
    key = await cluster.client.create_key("shop", "tracer")
    connection = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": cluster.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{key.key}",
        "OTEL_SERVICE_NAME": "live",
    }
    await asyncio.to_thread(subprocess.run, [sys.executable, APP], env=os.environ | connection, check=True, timeout=120)
    runs = await decided_runs(cluster, len(WITH_CONTENT + WITHOUT_CONTENT) * len(WAYS))

    for name in (f"{name} {way}" for name in WITH_CONTENT for way in WAYS):
        run, record = runs[name], await cluster.record(runs[name])
        assert [(step.type, quotable(step)) for step in record if step.type != "tool_result"] == STEPS, name
        results = {call: record[result].text for call, result in results_by_call(record).items()}
        assert (results, len(record)) == ({1: "A-1 has shipped", 2: "B-2 has shipped"}, len(STEPS) + 2), name
        assert [result.outcome for result in run.evaluation_results] == ["passed", "failed"], name
        assert (run.agent_usage.input_tokens, run.agent_usage.output_tokens) == (300, 30), name
    for name in (f"{name} {way}" for name in WITHOUT_CONTENT for way in WAYS):
        assert (runs[name].verdict, runs[name].status) == ("none", "error"), name

    await cluster.apply({"agents": [BOT]})
    await cluster.client.promote(runs["langgraph streamed"].run_id, experiment="kept", agent="bot")
    execution = await cluster.wait((await cluster.client.launch("kept")).id)
    [again] = await cluster.slots(execution.id)
    assert [(result.id, result.outcome) for result in again.evaluation_results] == [("no-code", "failed")]
    assert [step.text for step in await cluster.record(again) if step.type == "user"] == [STEPS[0][1], "Thanks"]
