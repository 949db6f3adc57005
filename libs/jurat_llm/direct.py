"""The transport for `openai/NAME` at OPENAI_BASE_URL. It spares LiteLLM's import, and most of the CPU per call."""

import os
from contextlib import suppress
from typing import Any

import aiohttp
from pydantic_core import to_json

from jurat_domain.text import parse_json
from jurat_llm.call import Call, FatalProviderError, Refused


def handles(model: str) -> bool:
    return model.startswith("openai/") and bool(os.environ.get("OPENAI_BASE_URL"))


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

    def settings(self, model: str) -> str:
        return "OPENAI_API_KEY and OPENAI_BASE_URL"

    async def send(self, call: Call) -> Any:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            headers={"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"},
            cookie_jar=aiohttp.DummyCookieJar(),
            # Looking for a proxy costs a thread hop per call.
            trust_env=any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ),
        )
        body = {"model": call.model.removeprefix("openai/"), "messages": call.messages, **call.parameters}
        try:
            async with self._session.post(self._url, data=to_json(body), allow_redirects=False) as response:
                content = await response.read()
        except aiohttp.ClientError as error:
            raise Refused(0, f"{type(error).__name__}: {error}") from None
        if response.status != 200:
            text = content.decode(errors="replace")
            raise Refused(response.status, text, response.headers.get("Retry-After", ""))
        with suppress(ValueError):
            return parse_json(content)
        return None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
