"""The room for a prompt is known or learned, and no reply to a silently cut prompt is used."""

import asyncio

import pytest

from jurat_llm.call import Call, TooLong, WindowTooSmall
from jurat_llm.lite import import_litellm
from jurat_llm.prompts import Prompt
from jurat_llm.structured import StructuredClient
from jurat_llm.tokens import estimate_tokens
from tests.llm.stand_in import YES, Verdict, ollama_reply
from tests.support.model import completion, refusal

MODEL = "openai/m"
OLLAMA = "ollama_chat/qwen3"


def words(count):
    return Prompt("JSON", "word " * count, "So?")


def count_words(messages):
    return sum(len(message["content"].split()) for message in messages)


@pytest.mark.parametrize(
    "text",
    [
        "The parcel left our warehouse on Monday, and should reach you before the weekend. ",
        '{"order_id": "#W2378156", "items": [{"price": 272.33, "options": {"size": "XL"}}], "status": "delivered"}',
        "def total(items: list[Item]) -> float:\n    return sum(item.unit_price * item.count for item in items)\n",
        "您的订单已于今天发货，请使用追踪号码查询物流状态。",
    ],
)
def test_the_estimate_is_a_little_above_a_real_tokenizer(text):
    assert 1 <= estimate_tokens(text * 10) / len(import_litellm().encoding.encode(text * 10)) < 1.4


@pytest.mark.parametrize(
    ("model", "settings", "room"),
    [
        (MODEL, {}, None),
        (MODEL, {"window": 900}, 720),
        (MODEL, {"parameters": {"num_ctx": 8192}}, 8192 - 512),
        ("openai/gpt-4o", {}, 128_000 - 512),
        ("openai/gpt-4o", {"window": 9000, "parameters": {"max_tokens": 2000}}, 7000),
        ("ollama_chat/llama3", {}, 4096 - 512),
        (OLLAMA, {}, 32_768 - 512),
    ],
)
async def test_the_room_is_the_window_less_the_reply(server, models, model, settings, room):
    server.loaded = [{"name": "qwen3:latest", "context_length": 32_768}]
    assert await StructuredClient(models, model, 0, **settings).room() == room


async def test_ollama_is_given_the_window_and_told_not_to_cut(server, models):
    server.answer = lambda _: ollama_reply(YES)
    await StructuredClient(models, OLLAMA, 0, window=9000).ask(words(10), Verdict)
    assert (server.bodies[0]["options"]["num_ctx"], server.bodies[0]["truncate"]) == (9000, False)


async def test_the_output_limit_shrinks_to_fit_a_window_that_a_refusal_names(server, models):
    def vllm(body):
        counted = count_words(body["messages"])
        if counted + body["max_tokens"] <= 900:
            return completion(YES)
        return refusal(400, f"The maximum context length is 900 tokens and your request has {counted} input tokens")

    server.answer, client = vllm, StructuredClient(models, MODEL, 0)
    assert (await client.ask(words(600), Verdict)).answer == "yes"
    assert await client.room() == 720


@pytest.mark.parametrize(
    ("message", "room"),
    [
        ("Input is too long.", 1500),
        ("prompt is too long: 3000 tokens > 2000 maximum", 1600),
        ("prompt is too long: 6000 tokens > 4000 maximum", 1520),
        ("The maximum context length is 8000 tokens.", 1500),
    ],
)
async def test_many_refusals_of_like_prompts_lower_the_room_once(server, models, message, room):
    server.answer = lambda _: refusal(400, message)
    asks = (StructuredClient(models, MODEL, 0).ask(words(2995), Verdict) for _ in range(20))
    errors = await asyncio.gather(*asks, return_exceptions=True)

    assert {type(error) for error in errors} == {TooLong}
    assert await StructuredClient(models, MODEL, 0).room() == pytest.approx(room, abs=5)
    assert await StructuredClient(models, MODEL, 0, {"num_ctx": 32_768}).room() > 30_000


@pytest.mark.parametrize("model", [MODEL, OLLAMA])
@pytest.mark.parametrize(("length", "kept"), [(4200, 4096), (4900, 2050), (2100, 2000), (14_000, 3333)])
async def test_a_silent_cut_gives_no_answer(server, models, model, length, kept):
    def cutting(body):
        counted = min(count_words(body["messages"]), kept)
        return ollama_reply(YES, counted) if model == OLLAMA else completion(YES, prompt_tokens=counted)

    server.answer, client = cutting, StructuredClient(models, model, 0)
    with pytest.raises(WindowTooSmall, match="num_ctx"):
        await client.ask(words(length), Verdict)

    assert client.usage.input_tokens == 2 * kept
    assert (await client.ask(words(await client.room() - 5), Verdict)).answer == "yes"


async def test_a_server_that_merely_counts_few_tokens_is_checked_once(server, models):
    server.answer = lambda body: completion(YES, prompt_tokens=count_words(body["messages"]) // 2)
    for _ in range(3):
        await StructuredClient(models, MODEL, 0).ask(words(2500), Verdict)
    assert len(server.bodies) == 4


@pytest.mark.parametrize(("first", "second"), [(1900, 300), (1200, 1300)])
async def test_a_conversation_whose_start_was_dropped_gives_no_answer(server, models, first, second):
    def dropping_the_oldest(body):
        messages = body["messages"]
        while count_words(messages) > 2048:
            messages = messages[1:]
        return completion("Yes.", prompt_tokens=count_words(messages))

    server.answer = dropping_the_oldest
    messages = [{"role": "user", "content": "word " * first}]
    reply = await models.complete(Call(MODEL, messages), patience=0)
    messages += [reply.message, {"role": "user", "content": "word " * second}]
    with pytest.raises(WindowTooSmall):
        await models.complete(Call(MODEL, messages, last_input_tokens=reply.usage.input_tokens), patience=0)
