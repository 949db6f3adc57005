"""What providers answer, by their documentation, source or public bug reports, and what Jurat makes of it.

Each refusal goes through LiteLLM's code for that provider, and through the direct transport.
"""

from typing import NamedTuple

import pytest
from aiohttp import web

from jurat_llm.call import (
    BadRequest,
    Call,
    FatalProviderError,
    ParameterRefused,
    RequestFailed,
    RequestRefused,
    TooLong,
)
from jurat_llm.sender import Sender
from jurat_llm.structured import StructuredClient
from tests.llm.stand_in import KEY, PROMPT, YES, Verdict, ollama_reply
from tests.support.model import completion

OPENAI = "openai/gpt-4o"
ANTHROPIC = "anthropic/claude-haiku-4-5"
GEMINI = "gemini/gemini-3.5-flash"
BEDROCK = "bedrock/us.anthropic.claude-sonnet-4-6"
AZURE = "azure/my-deployment"
OPENROUTER = "openrouter/openai/gpt-4o"
OLLAMA = "ollama_chat/qwen3"
VLLM = "hosted_vllm/qwen3"
DEEPSEEK = "deepseek/deepseek-flash"
GROQ = "groq/llama-3.3-70b-versatile"


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def anthropic(message, kind="invalid_request_error", **fields):
    return {"type": "error", **error(message, type=kind, **fields)}


class Row(NamedTuple):
    model: str
    status: int
    body: object
    raises: type
    has: dict = {}
    """Attributes of the error."""
    says: str = ""
    headers: dict = {}


RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}
FLAGGED = {"reasons": ["violence"], "flagged_input": "my credit balance is an invalid api key"}

# fmt: off
ROWS = {
    "a wrong key": Row(
        OPENAI, 401, error(f"Incorrect API key provided: {KEY}.", code="invalid_api_key"),
        FatalProviderError, says="OPENAI_API_KEY"),
    "gemini: a wrong key is a 400": Row(
        GEMINI, 400, error("API key not valid. Please pass a valid API key.", code=400, status="INVALID_ARGUMENT"),
        FatalProviderError, says="refused the key"),
    "openai: no credit": Row(
        OPENAI, 429, error("You exceeded your current quota, please check your plan.", code="insufficient_quota"),
        FatalProviderError, says="is spent"),
    "anthropic: a spend cap": Row(
        ANTHROPIC, 400, anthropic("You have reached your specified API usage limits. You will regain access on..."),
        FatalProviderError, says="spend limit"),
    "anthropic: a workspace's spend cap": Row(
        ANTHROPIC, 400, anthropic("You have reached your specified workspace API usage limits."),
        FatalProviderError, says="spend limit"),
    "anthropic: a tier's spend cap": Row(
        ANTHROPIC, 429, anthropic("No.", "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        FatalProviderError, says="spend limit"),
    "deepseek: no credit": Row(DEEPSEEK, 402, error("Insufficient Balance"), FatalProviderError, says="is spent"),
    "deepseek: an unknown model": Row(
        DEEPSEEK, 400, error("Model Not Exist", type="invalid_request_error"), FatalProviderError, says="its name"),
    "bedrock: an unknown model": Row(
        BEDROCK, 400, {"message": "The provided model identifier is invalid."}, FatalProviderError, says="its name"),
    "bedrock: a model that needs a profile": Row(
        BEDROCK, 400, {"message": "Invocation of model ID m with on-demand throughput isn’t supported."},
        FatalProviderError, says="its name"),
    "ollama: an unknown model": Row(
        OLLAMA, 404, {"error": "model 'qwen3' not found"}, FatalProviderError, says="its name"),
    "openai: a fixed temperature": Row(
        OPENAI, 400, error("Unsupported value: 'temperature' does not support 0 with this model.", param="temperature"),
        ParameterRefused, {"parameter": "temperature"}, "`temperature`"),
    "anthropic: a fixed temperature": Row(
        ANTHROPIC, 400, anthropic("`temperature` is deprecated for this model."),
        ParameterRefused, {"parameter": "temperature"}),
    "deepseek: no schema": Row(
        DEEPSEEK, 400, error("This response_format type is unavailable now", type="invalid_request_error"),
        ParameterRefused, {"parameter": "response_format"}),
    "groq: a reply that broke the schema": Row(
        GROQ, 400, error("Failed to generate JSON.", code="json_validate_failed", failed_generation="unknown model"),
        BadRequest),
    "openai: over the tokens per minute": Row(
        OPENAI, 429, error("Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389."),
        RequestRefused, says="Limit 30000"),
    "groq: over the tokens per minute": Row(
        GROQ, 413, error("Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 6294"),
        RequestRefused, says="account's tokens per minute"),
    "openrouter: a flagged input": Row(
        OPENROUTER, 403, error("m requires moderation on OpenAI. Your input was flagged.", code=403, metadata=FLAGGED),
        RequestRefused, says="moderation"),
    "azure: a filtered input": Row(
        AZURE, 400, error("The prompt triggered Azure OpenAI's content management policy.", code="content_filter"),
        RequestRefused, says="moderation"),
    "openrouter: a 429 in a 200": Row(
        OPENROUTER, 200, error("Rate-limited upstream.", code=429), RequestFailed, {"status": 429}),
    "openrouter: a 502 in a 200": Row(
        OPENROUTER, 200, error("Provider returned error", code=502), RequestFailed, {"status": 502}),
    "azure: a rate limit": Row(
        AZURE, 429, error("Requests have exceeded token rate limit. Please retry after 60 seconds.", code="429"),
        RequestFailed, {"status": 429, "retry_after": 60}, headers={"Retry-After": "60"}),
    "gemini: a delay in the body": Row(
        GEMINI, 429, error("You exceeded your current quota. " * 40, code=429, details=[RETRY_INFO]),
        RequestFailed, {"status": 429, "retry_after": 37}),
    "anthropic: overloaded": Row(ANTHROPIC, 529, anthropic("Overloaded", "overloaded_error"), RequestFailed),
    "openai: too long": Row(
        OPENAI, 400, error("This model's maximum context length is 8192 tokens. However, your messages resulted in "
                           "9000 tokens.", code="context_length_exceeded"),
        TooLong, {"window": 8192, "counted": 9000}),
    "anthropic: too long": Row(
        ANTHROPIC, 400, anthropic("prompt is too long: 210000 tokens > 200000 maximum"),
        TooLong, {"window": 200_000, "counted": 210_000}),
    "anthropic: too long with the reply": Row(
        ANTHROPIC, 400, anthropic("input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000"),
        TooLong, {"window": 200_000, "counted": 199_000}),
    "gemini: too long": Row(
        GEMINI, 400, error("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
        TooLong, {"window": 1_048_576, "counted": 1_200_000}),
    "bedrock: too long": Row(
        BEDROCK, 400, {"message": "Input is too long for requested model."}, TooLong, {"window": None}),
    "vllm: too long": Row(
        VLLM, 400, error("This model's maximum context length is 4096 tokens. However, you requested 5512 tokens "
                         "(5000 in the messages, 512 in the completion)."),
        TooLong, {"window": 4096, "counted": 5000}),
    "llama.cpp: too long": Row(
        VLLM, 400, error("the request exceeds the available context size", n_prompt_tokens=5000, n_ctx=4096),
        TooLong, {"window": 4096, "counted": 5000}),
}
# fmt: on


@pytest.mark.parametrize("transport", ["litellm", "direct"])
@pytest.mark.parametrize("name", ROWS)
async def test_a_refusal_means_the_same_on_both_transports(server, monkeypatch, name, transport):
    row = ROWS[name]
    if transport == "litellm":
        monkeypatch.delenv("OPENAI_BASE_URL")
    server.answer = lambda _: web.json_response(row.body, status=row.status, headers=row.headers)
    model = row.model if transport == "litellm" else "openai/m"
    parameters = {"temperature": 0, "max_tokens": 512, "response_format": {"type": "json_object"}}
    sender = Sender({})
    with pytest.raises(row.raises) as raised:
        await sender.send(Call(model, PROMPT.messages(model), parameters), seconds=30)
    await sender.aclose()

    told = getattr(raised.value, "message", str(raised.value))
    assert type(raised.value) is row.raises
    assert {name: getattr(raised.value, name) for name in row.has} == row.has
    assert row.says in told
    assert KEY not in told
    assert len(server.bodies) == 1


def anthropic_reply():
    usage = {"input_tokens": 100, "output_tokens": 10}
    content = [{"type": "text", "text": YES}]
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    return web.json_response({**message, "content": content, "usage": usage})


def gemini_reply():
    candidate = {"content": {"role": "model", "parts": [{"text": YES}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return web.json_response({"candidates": [candidate], "usageMetadata": usage})


def bedrock_reply():
    output = {"message": {"role": "assistant", "content": [{"text": YES}]}}
    usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
    return web.json_response({"output": output, "stopReason": "end_turn", "usage": usage})


REPLIES = {ANTHROPIC: anthropic_reply, GEMINI: gemini_reply, BEDROCK: bedrock_reply, OLLAMA: lambda: ollama_reply(YES)}


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI, BEDROCK, AZURE, OPENROUTER, OLLAMA, VLLM])
async def test_a_reply_in_each_providers_format_is_read(server, models, monkeypatch, model):
    monkeypatch.delenv("OPENAI_BASE_URL")
    server.answer = lambda _: REPLIES.get(model, lambda: completion(YES))()
    client = StructuredClient(models, model, patience=0)

    assert await client.ask(PROMPT, Verdict) == Verdict(answer="yes")
    assert (client.usage.input_tokens, len(server.bodies)) == (100, 1)


@pytest.mark.parametrize("name", ["gpt-5", "gpt-5.4-mini", "o3", "gpt-4o"])
async def test_the_same_parameters_go_out_on_both_transports(server, models, name):
    await StructuredClient(models, f"openai/{name}", patience=0).ask(PROMPT, Verdict)
    await StructuredClient(models, name, patience=0).ask(PROMPT, Verdict)

    direct, through_litellm = server.bodies
    assert direct | {"messages": None} == through_litellm | {"messages": None}
    assert ("max_tokens" in direct) == (name == "gpt-4o")


@pytest.mark.parametrize(
    ("model", "setting"),
    [(OLLAMA, "OLLAMA_API_BASE"), (BEDROCK, "AWS_ACCESS_KEY_ID"), (AZURE, "AZURE_API_BASE"), (GROQ, "GROQ_API_KEY")],
)
async def test_an_error_names_settings_that_exist(server, models, model, setting):
    server.answer = lambda _: web.json_response(error("no"), status=401)
    with pytest.raises(FatalProviderError, match=setting) as raised:
        await models.complete(Call(model, PROMPT.messages(model)), patience=0)
    assert "OLLAMA_CHAT" not in str(raised.value)
    assert "BEDROCK_API_KEY" not in str(raised.value)
