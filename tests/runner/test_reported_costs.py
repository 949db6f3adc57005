"""The tokens that an agent reports get the price of the model that it names."""

import pytest

from jurat_llm.models import Models
from jurat_runner.drivers.python.channel import Reply

TOKENS = {"input_tokens": 1_000_000, "output_tokens": 0}


def from_langchain(model, **more):
    return {"type": "ai", "content": "Hi", "usage_metadata": TOKENS, "response_metadata": {"model_name": model}, **more}


@pytest.mark.parametrize(
    ("returned", "cost"),
    [
        ([from_langchain("mine")], 7),
        ([from_langchain("mine-2027-01-04")], 7),
        ([from_langchain("gpt-4o")], 2.5),
        ([from_langchain("mine"), from_langchain("gpt-4o")], 9.5),
        ({"messages": [{"role": "assistant", "content": "Hi"}], "usage": TOKENS, "model": "openai/mine"}, 7),
        ({"role": "assistant", "content": "Hi", "usage": TOKENS | {"cost": 0.5}, "model": "mine"}, 0.5),
        ([from_langchain("mine"), from_langchain("unlisted")], None),
        ([from_langchain(None, tool_calls=[{"id": "1", "name": "find", "args": {"model": "mine"}}])], None),
    ],
)
def test_tokens_are_priced_only_if_their_model_is_known(monkeypatch, returned, cost):
    monkeypatch.setenv("JURAT_PRICES", '{"openai/mine": {"input": 7, "output": 9}}')
    usage = Reply(returned=returned).priced_transcript(Models()).usage
    assert usage.tokens > 0
    assert usage.cost == (cost and pytest.approx(cost))
