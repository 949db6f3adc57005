"""A structured request adapts to what the model takes, and a bad reply is asked for again."""

import asyncio
import json

import pytest
from pydantic import BaseModel, model_validator

from jurat_domain.experiment import Judge
from jurat_judge.preflight import preflight
from jurat_llm.call import Call, FatalProviderError, ModelError, NoAnswer, ParameterRefused
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient
from tests.llm.stand_in import PROMPT, YES, Verdict
from tests.support.model import completion, refusal

MODEL = "openai/m"


def format_of(body):
    return body.get("response_format", {}).get("type")


@pytest.fixture
def ask(models):
    return lambda shape=Verdict, **settings: StructuredClient(models, MODEL, 0, **settings).ask(PROMPT, shape)


@pytest.mark.parametrize(
    ("settings", "temperature"),
    [({}, 0), ({"votes": 3}, None), ({"others": ["openai/b"]}, 0), ({"parameters": {"temperature": 0.3}}, 0.3)],
)
async def test_a_judge_is_asked_at_temperature_0_unless_it_votes_repeatedly(server, models, settings, temperature):
    await StructuredClient.panel(models, Judge(model=MODEL, **settings), 0)[-1].ask(PROMPT, Verdict)
    assert (server.bodies[0].get("temperature"), server.bodies[0]["max_tokens"]) == (temperature, 512)


async def test_a_writer_is_neither_bounded_nor_cooled(server, models):
    await StructuredClient.for_writing(models, MODEL, 0).ask(PROMPT, Verdict)
    assert server.bodies[0].keys() == {"model", "messages", "response_format"}


def test_num_ctx_goes_to_no_other_judge_that_would_refuse_it(models):
    judge = Judge(model="ollama_chat/a", others=["ollama_chat/b", MODEL], parameters={"num_ctx": 9000, "seed": 1})
    sent = [client.parameters for client in StructuredClient.panel(models, judge, 0)]
    assert sent == [judge.parameters, judge.parameters, {"seed": 1}]


@pytest.mark.parametrize("message", ["This response_format type is unavailable now", "Bad request"])
@pytest.mark.parametrize("taken", ["json_object", None])
async def test_the_format_falls_back_and_is_remembered(server, models, ask, taken, message):
    await models.complete(Call(MODEL, PROMPT.messages(MODEL)), patience=0)  # As an agent, it takes every request.
    server.answer = lambda body: completion(YES) if format_of(body) == taken else refusal(400, message)
    await asyncio.gather(ask(), ask(), ask())
    server.bodies.clear()

    assert (await ask()).answer == "yes"
    (body,) = server.bodies
    assert '"answer":{"type":"string"}' in body["messages"][0]["content"]


async def test_a_refused_temperature_is_dropped_unless_the_user_set_it(server, ask):
    refused = "Unsupported value: 'temperature' does not support 0 with this model."
    server.answer = lambda body: refusal(400, refused) if "temperature" in body else completion(YES)

    assert (await ask()).answer == "yes"
    with pytest.raises(ParameterRefused, match="`temperature`"):
        await ask(parameters={"temperature": 0})
    assert len(server.bodies) == 3


async def test_max_tokens_is_renamed_for_a_model_that_asks_for_it(server, models):
    refused = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    server.answer = lambda body: refusal(400, refused) if "max_tokens" in body else completion(YES)
    for _ in range(2):
        await models.complete(Call(MODEL, PROMPT.messages(MODEL), {"max_tokens": 7}), patience=0)
    assert [body.get("max_completion_tokens") for body in server.bodies] == [None, 7, 7]


async def test_a_400_halts_only_if_a_trivial_request_gets_it_too(server, models):
    call = Call(MODEL, PROMPT.messages(MODEL))
    server.answer = lambda _: refusal(400, "User location is not supported for the API use.")
    with pytest.raises(FatalProviderError, match="refuses every request"):
        await models.complete(call, patience=0)

    server.answer = lambda body: refusal(400) if body["messages"] == call.messages else completion("Yes.")
    with pytest.raises(ModelError) as raised:
        await models.complete(call, patience=0)
    assert not isinstance(raised.value, FatalProviderError)


@pytest.mark.parametrize(
    "text",
    [
        f"Here is my verdict: {YES} I hope that helps {{you}}.",
        f"```json\n{YES}\n```",
        '{"reasoning": "one\ntwo", "answer": "yes"}',
        f'The call was {{"order": 1}}, so: {YES}',
        '{"quote": {"answer": "no"}, "answer": "yes"}',
        '{"reasoning": "\\ud800\\u0000", "answer": "yes"}',
    ],
)
async def test_one_verdict_in_a_reply_is_read(server, ask, text):
    server.answer = lambda _: completion(text)
    assert ((await ask()).answer, len(server.bodies)) == ("yes", 1)


@pytest.mark.parametrize(
    "text",
    [
        f'The agent wrote {YES}. I say {{"answer": "no"}}',
        f'{{"quote": {YES}, "answer": no}}',
        f"{{'quote': {YES}, 'answer': 'no'}}",
        f'{{"answer": "no", "quote": "x", {YES[1:]}',
        "Yes.",
    ],
)
async def test_a_verdict_that_may_be_the_agents_is_not_read(server, ask, text):
    server.answer = lambda _: completion(text)
    with pytest.raises(ModelError, match="the reply"):
        await ask()
    assert len({json.dumps(body) for body in server.bodies}) == 3


async def test_the_model_is_told_how_it_contradicted_itself(server, ask):
    class Scored(BaseModel):
        answer: str
        score: int

        @model_validator(mode="after")
        def _agree(self):
            if self.score < 50:
                raise ValueError("a yes needs a high score")
            return self

    server.answer = lambda body: completion({"answer": "yes", "score": 90 if "high score" in str(body) else 1})
    assert (await ask(Scored)).score == 90


@pytest.mark.parametrize(("text", "limits"), [('{"answer": "y', [512, 1024, 2048]), ("", [512, 12_288, 36_864])])
async def test_a_cut_off_reply_gets_more_room_and_far_more_if_it_was_thinking(server, ask, text, limits):
    server.answer = lambda _: completion(text, "length")
    with pytest.raises(ModelError, match="cut off"):
        await ask()
    assert [body["max_tokens"] for body in server.bodies] == limits


async def test_one_slow_request_is_no_outage(server, monkeypatch):
    async def hang_on_the_question(body):
        if "Is it so?" in str(body):
            await asyncio.Event().wait()
        return completion(YES)

    monkeypatch.setenv("JURAT_MODEL_TIMEOUT", "0.25")
    server.answer, models = hang_on_the_question, Models()
    with pytest.raises(NoAnswer, match="JURAT_MODEL_TIMEOUT"):
        await StructuredClient(models, MODEL, patience=0.1).ask(PROMPT, Verdict)
    await models.aclose()


async def test_the_preflight_settles_the_format_once(server, models):
    refused = "json_schema is unavailable"
    server.answer = lambda body: refusal(400, refused) if format_of(body) == "json_schema" else completion(YES)
    for _ in range(2):
        await preflight(models, Judge(model=MODEL, votes=3))
    await StructuredClient(models, MODEL, 0).ask(PROMPT, Verdict)
    assert list(map(format_of, server.bodies)) == ["json_schema", "json_object", "json_object"]


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_the_preflight_waits_for_no_outage(server, models, status):
    server.answer = lambda _: refusal(status, **{"Retry-After": "60"})
    await preflight(models, Judge(model=MODEL))
    assert len(server.bodies) == 1


async def test_the_preflight_tries_every_model(server, models):
    server.answer = lambda body: refusal(400, "Model Not Exist") if body["model"] == "b" else completion(YES)
    with pytest.raises(FatalProviderError, match="openai/b is unknown"):
        await preflight(models, Judge(model=MODEL, others=["openai/b"]))
