"""Agents that cost next to nothing, so that what is timed is Jurat. The prompt says how much each is to do."""

import json
import sys

from aiohttp import web

from tests.support.model import ScriptedModel, completion

OUTPUT = "A line of a tool's output.\n" * 40
_JSON_RPC = f"""
import json, sys
OUTPUT = {OUTPUT!r}
def send(**message): print(json.dumps({{"jsonrpc": "2.0", **message}}), flush=True)
requests = (request for request in map(json.loads, sys.stdin) if "id" in request)
"""
_MCP = """
greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
tools = {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]}
results = {"initialize": greeting, "tools/list": tools, "tools/call": {"content": [{"type": "text", "text": OUTPUT}]}}
for request in requests:
    if request["method"] in results: send(id=request["id"], result=results[request["method"]])
    else: send(id=request["id"], error={"code": -32601, "message": "Method not found"})
"""
_ACP = """
def tell(kind, **update):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **update}})
for request in requests:
    for n in range(int(request["params"]["prompt"][0]["text"]) if "prompt" in request["params"] else 0):
        tell("tool_call", toolCallId=str(n), title="look")
        tell("tool_call_update", toolCallId=str(n), status="completed", rawOutput=OUTPUT)
        for _ in range(10): tell("agent_message_chunk", content={"type": "text", "text": "word "})
    send(id=request["id"], result={"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"})
"""
MCP, ACP = ([sys.executable, "-S", "-c", _JSON_RPC + code] for code in (_MCP, _ACP))
PRINTER = ["sh", "-c", 'cat "$FOLDER/$KIND-$(cat)"']
"""Prints what `write_outputs` has prepared."""


def _call(number):
    return {"id": str(number), "type": "function", "function": {"name": "look", "arguments": '{"order": "A-1"}'}}


def chat(calls):
    pairs = (
        [{"role": "assistant", "tool_calls": [_call(n)]}, {"role": "tool", "tool_call_id": str(n), "content": OUTPUT}]
        for n in range(calls)
    )
    return [*(message for pair in pairs for message in pair), {"role": "assistant", "content": "Done."}]


def _claude_code(calls):
    yield {"type": "system", "subtype": "init", "session_id": "s"}
    for n in map(str, range(calls)):
        use = {"type": "tool_use", "id": n, "name": "Bash", "input": {"command": "ls"}}
        yield {"type": "assistant", "message": {"role": "assistant", "content": [use]}}
        result = {"type": "tool_result", "tool_use_id": n, "content": OUTPUT}
        yield {"type": "user", "message": {"role": "user", "content": [result]}}
    yield {"type": "assistant", "message": {"role": "assistant", "content": "Done."}}
    yield {"type": "result", "subtype": "success", "is_error": False}


def _codex(calls):
    yield {"type": "thread.started", "thread_id": "s"}
    for n in map(str, range(calls)):
        item = {"id": n, "type": "command_execution", "command": "ls"}
        yield {"type": "item.started", "item": item}
        yield {"type": "item.completed", "item": item | {"aggregated_output": OUTPUT, "exit_code": 0}}
    yield {"type": "item.completed", "item": {"id": "end", "type": "agent_message", "text": "Done."}}
    yield {"type": "turn.completed"}


def write_outputs(folder, calls):
    for kind, events in {"command": chat, "claude-code": _claude_code, "codex": _codex}.items():
        (folder / f"{kind}-{calls}").write_text("".join(json.dumps(event) + "\n" for event in events(calls)))


def _events(values):
    return web.Response(text="".join(f"data: {json.dumps(v)}\n\n" for v in values), content_type="text/event-stream")


def _model(request):
    messages = request.body["messages"]
    size = int(messages[0]["content"])
    if request.body.get("stream"):
        last = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
        return _events([*[{"choices": [{"delta": {"content": "word "}}]}] * size, last])
    if "tools" in request.body and len(messages) < 2 * size:
        return completion(None, tool_calls=[_call(len(messages))])
    return OUTPUT


async def _card(request):
    interface = {"url": f"{request.url.origin()}/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return web.json_response({"version": "1", "capabilities": {"streaming": True}, "supportedInterfaces": [interface]})


async def _a2a(request):
    body, task = await request.json(), {"taskId": "t", "contextId": "c"}
    chunk = {"artifactUpdate": task | {"append": True, "artifact": {"artifactId": "a", "parts": [{"text": "word "}]}}}
    results = [chunk] * int(body["params"]["message"]["parts"][0]["text"])
    results.append({"statusUpdate": task | {"status": {"state": "TASK_STATE_COMPLETED"}}})
    return _events({"jsonrpc": "2.0", "id": body["id"], "result": result} for result in results)


def server():
    """A model, which is a chat endpoint and a simulated user too, and an A2A agent."""
    model = ScriptedModel(remember=False)
    model.agent, model.user = _model, lambda _: {"done": False, "message": "Go on."}
    model.app.add_routes([web.get("/.well-known/agent-card.json", _card), web.post("/a2a", _a2a)])
    return model.serving()
