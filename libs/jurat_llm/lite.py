"""Calls models through LiteLLM, which is imported on first use because that takes seconds."""

import asyncio
import json
import os
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

from jurat_domain.text import parse_json
from jurat_llm import ollama
from jurat_llm.call import Call, FatalProviderError, RequestFailed
from jurat_llm.retry_after import parse_retry_after
from jurat_llm.setting_names import missing_setting, setting_names

_MAX_CAUSES = 10
_REQUIRED_ADDRESSES = {"azure": "AZURE_API_BASE", "hosted_vllm": "HOSTED_VLLM_API_BASE"}
_AZURE_SIGN_INS = ("AZURE_AD_TOKEN", "AZURE_CLIENT_ID")


@cache
def import_litellm() -> Any:
    # Stop LiteLLM from downloading files, loading .env and printing banners.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        LITELLM_MODE="PRODUCTION",
    )
    import litellm
    from litellm.llms.custom_httpx.http_handler import get_ssl_configuration

    litellm.suppress_debug_info = True
    # LiteLLM trusts only certifi's authorities. Add the system's, such as a company's own, to its shared contexts.
    for http2 in (False, True):
        if isinstance(context := get_ssl_configuration(http2=http2), ssl.SSLContext):
            context.load_default_certs()
    return litellm


def _register_if_unlisted(model: str, provider: str) -> None:
    """Register an unlisted model as free, or LiteLLM spends a third of each call searching for its price."""
    litellm = import_litellm()
    try:
        litellm.get_model_info(model)
    except Exception:  # LiteLLM raises a bare Exception.
        tokens = ("input_cost_per_token", "output_cost_per_token")
        free = dict.fromkeys((*tokens, "cache_read_input_token_cost", "cache_creation_input_token_cost"), 0)
        litellm.register_model({model: {"litellm_provider": provider, "mode": "chat", **free}})


def _unset_setting(model: str, provider: str) -> str:
    """Name a required address or API key that is not set, if any. A cloud's other ways to sign in cannot be checked."""
    if (address := _REQUIRED_ADDRESSES.get(provider)) and not os.environ.get(address):
        return address
    if provider == "azure" and any(map(os.environ.get, _AZURE_SIGN_INS)):
        return ""
    # LiteLLM lists all of a provider's settings if one is missing, even an optional one.
    listed = import_litellm().validate_environment(model)["missing_keys"]
    return " or ".join(name for name in listed if name.endswith("_API_KEY") and not os.environ.get(name))


class Lite:
    async def check(self, model: str) -> None:
        litellm = await asyncio.to_thread(import_litellm)
        try:
            provider = litellm.get_llm_provider(model)[1]
        except litellm.BadRequestError:
            raise FatalProviderError(f"no provider is known for the model {model}: name it as provider/model") from None
        if missing := _unset_setting(model, provider):
            raise FatalProviderError(missing_setting(model, missing))
        if provider in litellm.openai_compatible_providers:
            await asyncio.to_thread(_register_if_unlisted, model, provider)

    def setting_names(self, model: str) -> str:
        return setting_names(import_litellm().get_llm_provider(model)[1])

    async def send(self, call: Call) -> Any:
        litellm = import_litellm()
        parameters = call.parameters | (ollama.NO_TRUNCATION if ollama.serves(call.model) else {})
        try:
            response = await litellm.acompletion(
                model=call.model, messages=call.messages, max_retries=0, timeout=86_400, **parameters
            )
        except Exception as error:
            if not isinstance(status := getattr(error, "status_code", None), int):
                raise
            response = getattr(error, "response", None)
            headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
            message = f"HTTP {status}: {_providers_words(error)}"
            too_long = isinstance(error, litellm.ContextWindowExceededError)
            raise RequestFailed(message, status, parse_retry_after(headers, message), too_long=too_long) from None
        completion = parse_json(json.dumps(response.model_dump(warnings=False), default=str))
        if cost := response._hidden_params.get("response_cost"):  # Zero stands for an unknown price.
            completion["usage"]["cost"] = cost
        return completion


def _providers_words(error: Exception) -> str:
    """Return the body of the provider's response if LiteLLM kept it, as its own message leaves out the error's code."""
    cause: BaseException | None = error
    for _ in range(_MAX_CAUSES):
        if isinstance(cause, ssl.SSLCertVerificationError):  # OpenAI's SDK reports only "Connection error".
            return str(cause)
        cause = cause and (cause.__cause__ or cause.__context__)
    with suppress(AttributeError, RuntimeError):
        if body := error.response.text:  # type: ignore[attr-defined]
            return str(body)
    return str(error).partition("Traceback (most recent call last)")[0].strip()
