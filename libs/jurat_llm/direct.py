"""Calls `openai/NAME` at OPENAI_BASE_URL without LiteLLM, which saves its import and most of the CPU per call."""

import os
from contextlib import suppress
from typing import Any

import aiohttp
from pydantic_core import to_json

from jurat_domain.text import parse_json
from jurat_llm.call import Call, FatalProviderError, RequestFailed
from jurat_llm.rate_limiter import parse_retry_after

CONNECT_SECONDS = 10


def handles(model: str) -> bool:
    return model.startswith("openai/") and bool(os.environ.get("OPENAI_BASE_URL"))


def http_session(keepalive_seconds: float = 15) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=keepalive_seconds),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        headers={"Content-Type": "application/json"},
        cookie_jar=aiohttp.DummyCookieJar(),
        # With trust_env, aiohttp looks for a proxy in a thread on every call, which is slow.
        trust_env=any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ),
    )


class Direct:
    def __init__(self) -> None:
        self._url = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") + "/chat/completions"
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._session: aiohttp.ClientSession | None = None

    async def check(self, model: str) -> None:
        if not self._key:
            raise FatalProviderError(f"{model} needs OPENAI_API_KEY. Any value will do for a server that checks none")
        if not self._url.startswith(("http://", "https://")):
            raise FatalProviderError("OPENAI_BASE_URL should start with http:// or https://")

    def setting_names(self, model: str) -> str:
        return "OPENAI_API_KEY and OPENAI_BASE_URL"

    async def send(self, call: Call) -> Any:
        self._session = self._session or http_session()
        headers = {"Authorization": f"Bearer {self._key}"}
        body = to_json({"model": call.model.removeprefix("openai/"), "messages": call.messages, **call.parameters})
        try:
            async with self._session.post(self._url, data=body, headers=headers, allow_redirects=False) as response:
                content = await response.read()
        except aiohttp.ClientError as error:
            raise RequestFailed(f"{type(error).__name__}: {error}") from None
        if response.status != 200:
            message = f"HTTP {response.status}: {content.decode(errors='replace')}"
            raise RequestFailed(message, response.status, parse_retry_after(response.headers))
        with suppress(ValueError):
            return parse_json(content)
        return None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
