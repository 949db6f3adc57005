import json
import sys

import pytest

from jurat_domain.events import RunFailed
from tests.runner.support import EXAMPLES, example
from tests.support.projects import checked, project

STAND_IN = """
import json, sys, time
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def say(text):
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": "s", "update": update})
def ask(**call):
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "s", "toolCall": {"toolCallId": str(call), **call}, "options": options}
    send(id="q", method="session/request_permission", params=params)
    return json.loads(input())["result"]["outcome"]["optionId"]
def end(**reply): send(id=turn["id"], **(reply or {"result": {"stopReason": "end_turn"}})); input()
print("Starting up")
send(id=json.loads(input())["id"], result={"protocolVersion": 1})
session = json.loads(input())
send(id=session["id"], result={"sessionId": "s"})
turn = json.loads(input())
"""


def stand_in(code, id="acp", **more):
    return {"id": id, "kind": "acp", "command": [sys.executable, "-S", "-c", STAND_IN + code], **more}


async def test_the_example_on_the_sdk_holds_a_conversation(cluster):
    file = example("acp")
    file["agents"][0]["command"] = [sys.executable, str(EXAMPLES / "acp/agent.py")]
    slot = await cluster.run_one(file)

    assert slot.verdict == "pass", await cluster.events(RunFailed)
    record = await cluster.record(slot)
    assert [step.type for step in record] == ["user", "reasoning", "tool_call", "tool_result", "message"] * 2
    assert (record[2].arguments, record[3].text, record[4].text) == ({"note": "Buy milk."}, "Saved.", "Notes: 1")


async def test_unsandboxed_it_may_use_only_its_workspace_and_its_servers_unless_told(cluster):
    code = """
edits = [ask(kind="edit", locations=[{"path": path}]) for path in ("a", "../a")]
say(json.dumps([*edits, ask(kind="execute"), ask(title="mcp__shop__find"), session["params"]["mcpServers"]])); end()"""
    servers = {"mcp_servers": {"shop": {"command": ["shop", "-v"], "env": {"A": "b"}}}}
    _, slots = await cluster.run(
        project(checked(), stand_in(code, **servers), stand_in(code, "all", permissions="all"))
    )

    careful, free = [json.loads((await cluster.record(slot))[-1].text) for slot in slots]
    assert careful[:4] == ["allow_once", "reject_once", "reject_once", "allow_once"]
    assert careful[4] == [{"name": "shop", "command": "shop", "args": ["-v"], "env": [{"name": "A", "value": "b"}]}]
    assert free[:4] == ["allow_once"] * 4
    assert [slot.status for slot in slots] == ["error", "completed"]
    assert "permissions: all" in slots[0].message


@pytest.mark.parametrize(
    ("code", "status", "cause"),
    [
        ("time.sleep(60)", "time_limit", "time limit"),
        ("print('{\"jsonrpc\": ', end=''); sys.exit(3)", "failed", "code 3"),
        ("while True: sys.stdout.write('x' * 1000000)", "failed", "more than the limit"),
        ("end(result={'stopReason': 'max_tokens'})", "failed", "max_tokens"),
        ("end(error={'code': -32603, 'message': 'Rate limit reached'})", "error", "Rate limit"),
    ],
)
async def test_a_bad_ending_keeps_what_was_said(cluster, code, status, cause):
    limit = 1 if status == "time_limit" else 30
    slot = await cluster.run_one(project(checked(time_limit=limit), stand_in(f"say('So far')\n{code}")))

    (ending,) = await cluster.events(RunFailed)
    assert (slot.status, [step.text for step in ending.record]) == (status, ["Go", "So far"])
    assert cause in ending.message


async def test_an_agent_that_needs_a_login_halts(cluster):
    agent = stand_in("end(error={'code': -32000, 'message': 'Authentication required'})")
    assert (await cluster.run(project(checked(), agent)))[0].status == "halted"


async def test_reported_usage_is_held_to_the_budget(cluster):
    code = """
update = {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cumulativeUsage": {"totalTokens": 500}}
send(method="session/update", params={"sessionId": "s", "update": update}); say("Done"); end()"""
    slot = await cluster.run_one(project(checked(budget={"tokens": 499}), stand_in(code)))
    assert slot.status == "budget_limit"
    assert (await cluster.run_one(project(checked(budget={"tokens": 500}), stand_in(code)))).status == "completed"
