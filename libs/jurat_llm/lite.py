"""Calls models through LiteLLM, which is imported on first use because that takes seconds."""

import asyncio
import json
import os
from functools import cache
from typing import Any

from jurat_domain.text import parse_json, shorten
from jurat_llm.call import Call, FatalProviderError, RequestFailed, TooLong
from jurat_llm.rate_limiter import parse_retry_after

PRICES: dict[str, Any] = {}
"""LiteLLM's price list, copied on import, before any unlisted model is registered."""


@cache
def import_litellm() -> Any:
    # Stop LiteLLM from downloading files, loading .env and printing banners.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        LITELLM_MODE="PRODUCTION",
    )
    import litellm

    litellm.suppress_debug_info = True
    PRICES.update(litellm.model_cost)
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


class Lite:
    async def check(self, model: str) -> None:
        litellm = await asyncio.to_thread(import_litellm)
        try:
            provider = litellm.get_llm_provider(model)[1]
        except litellm.BadRequestError:
            raise FatalProviderError(f"no provider is known for the model {model}: name it as provider/model") from None
        # Require only API keys. LiteLLM cannot detect every other way to sign in to a cloud provider.
        if missing := [k for k in litellm.validate_environment(model)["missing_keys"] if k.endswith("_API_KEY")]:
            raise FatalProviderError(f"{model} needs {' or '.join(missing)}")
        if provider in litellm.openai_compatible_providers:
            await asyncio.to_thread(_register_if_unlisted, model, provider)

    def setting_names(self, model: str) -> str:
        return f"{import_litellm().get_llm_provider(model)[1].upper()}_API_KEY"

    async def send(self, call: Call) -> Any:
        litellm = import_litellm()
        try:
            response = await litellm.acompletion(
                model=call.model, messages=call.messages, max_retries=0, timeout=86_400, **call.parameters
            )
        except litellm.ContextWindowExceededError as error:
            raise TooLong(shorten(str(error), 1000)) from None
        except litellm.UnsupportedParamsError as error:
            raise FatalProviderError(shorten(str(error), 1000)) from None
        except Exception as error:
            if not isinstance(status := getattr(error, "status_code", None), int):
                raise
            response = getattr(error, "response", None)
            headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
            raise RequestFailed(f"HTTP {status}: {error}", status, parse_retry_after(headers)) from None
        completion = parse_json(json.dumps(response.model_dump(warnings=False), default=str))
        if cost := response._hidden_params.get("response_cost"):  # Zero stands for an unknown price.
            completion["usage"]["cost"] = cost
        return completion
