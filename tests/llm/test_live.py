"""Calls real models, which may cost a cent. Skipped unless LIVE_MODELS names some, with commas between.

LIVE_MODELS=anthropic/claude-haiku-4-5 .venv/bin/pytest tests/llm/test_live.py
"""

import json
import os

import pytest

from jurat_domain.experiment import Judge
from jurat_judge.preflight import preflight, real_request
from jurat_llm.call import Call
from jurat_llm.models import Models
from tests.conftest import REMOVED_SETTINGS

pytestmark = pytest.mark.parametrize("name", list(filter(None, os.environ.get("LIVE_MODELS", "").split(","))))
PATIENCE = 90


@pytest.fixture
async def live(monkeypatch):
    for variable, value in REMOVED_SETTINGS.items():
        monkeypatch.setenv(variable, value)
    models = Models()
    yield models
    await models.aclose()


async def test_it_judges(live, name):
    judge = Judge(model=name)
    await preflight(live, judge)
    assert (await real_request(live, judge, name, PATIENCE)).answer == "yes"


async def test_it_calls_a_tool_and_reads_the_result(live, name):
    schema = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
    tools = {"tools": [{"type": "function", "function": {"name": "look_up_order", "parameters": schema}}]}
    messages = [{"role": "user", "content": "Use your tool to find which city order A-1042 is in."}]

    reply = await live.complete(Call(name, messages, tools), PATIENCE)
    (request,) = reply.tool_requests
    result = {"role": "tool", "tool_call_id": request.id, "content": json.dumps({"city": "Lisbon"})}
    answer = await live.complete(Call(name, [*messages, reply.message, result], tools), PATIENCE)

    assert "Lisbon" in answer.text
    assert answer.usage.input_tokens > reply.usage.input_tokens > 0
