"""The gateway under the real SDKs. Node's test needs the folder that holds the `openai` package in NODE_PATH."""

import json
import os
from pathlib import Path

import pytest

from jurat_domain.record import quotable
from tests.runner.gateway_provider import ANSWER
from tests.runner.support import command, function
from tests.support.projects import checked, project

HERE = Path(__file__).parent
STEPS = [("tool_call", 'lookup {"order": "A-1"}'), ("tool_result", "shipped"), ("message", ANSWER)]


async def converse(cluster, agent, *clients):
    """Give each client a plain and a streamed turn, in one run, which saves starting the SDKs again."""
    prompts = [prompt for client in clients for prompt in (client, f"{client} streamed")]
    scenarios = checked({"tool_called": "lookup"}, prompt=prompts[0], turns=prompts[1:])
    await cluster.start()
    _, (run,) = await cluster.run(project(scenarios, agent))

    assert (run.message, run.verdict, run.record_source) == (None, "pass", "observed")
    record = await cluster.record(run)
    expected = [step for prompt in prompts for step in [("user", prompt), *STEPS]]
    assert [(step.type, quotable(step)) for step in record] == expected
    assert not any(getattr(step, "unobserved", False) for step in record)
    assert run.agent_usage.tokens == len(prompts) * 220
    assert run.agent_usage.cost == pytest.approx(len(prompts) * 0.0004)


async def test_the_python_sdks_and_langgraph_are_observed(idle, provider):
    agent = function(idle, (HERE / "gateway_clients.py").read_text(), gateway=True)
    await converse(idle, agent, "chat", "responses", "messages", "langgraph")
    assert [json.loads(body).get("stream", False) for _, _, body in provider.requests] == [False, False, True, True] * 4


@pytest.mark.skipif(not Path(os.environ.get("NODE_PATH", "/"), "openai").is_dir(), reason="no `openai` in NODE_PATH")
async def test_a_node_program_is_observed(idle, provider):
    agent = command(["node", "-e", (HERE / "gateway_client.cjs").read_text()], gateway=True)
    await converse(idle, agent, "chat", "responses")
    assert [json.loads(body).get("stream", False) for _, _, body in provider.requests] == [False, False, True, True] * 2
