"""Calls `openai/NAME` at OPENAI_BASE_URL without LiteLLM, which saves its import and most of the CPU per call."""

import os
import re
from contextlib import suppress
from typing import Any

import aiohttp
from pydantic_core import to_json

from jurat_domain.text import parse_json
from jurat_llm.call import Call, FatalProviderError, RequestFailed
from jurat_llm.connections import http_session, proxy_for
from jurat_llm.retry_after import parse_retry_after
from jurat_llm.setting_names import missing_setting


def handles(model: str) -> bool:
    return model.startswith("openai/") and bool(os.environ.get("OPENAI_BASE_URL"))


class Direct:
    def __init__(self) -> None:
        self._url = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") + "/chat/completions"
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._session: aiohttp.ClientSession | None = None

    async def check(self, model: str) -> None:
        if not self._key:
            needs = missing_setting(model, "OPENAI_API_KEY")
            raise FatalProviderError(f"{needs}. Any value will do for a server that checks none")
        if not self._url.startswith(("http://", "https://")):
            raise FatalProviderError("OPENAI_BASE_URL should start with http:// or https://")

    def setting_names(self, model: str) -> str:
        return "OPENAI_API_KEY and OPENAI_BASE_URL"

    async def send(self, call: Call) -> Any:
        self._session = self._session or http_session()
        headers = {"Authorization": f"Bearer {self._key}"}
        body = to_json({"model": call.model.removeprefix("openai/"), "messages": call.messages, **call.parameters})
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False, proxy=proxy_for(self._url)
            ) as response:
                content = await response.read()
        except aiohttp.ClientError as error:
            raise RequestFailed(f"{type(error).__name__}: {error}") from None
        answer = None
        with suppress(ValueError):
            answer = parse_json(content)
        status = _status_in_body(answer) if response.status == 200 else response.status
        if status != 200:
            message = f"HTTP {status}: {content.decode(errors='replace')}"
            raise RequestFailed(message, status, parse_retry_after(response.headers, message))
        return answer

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


def _status_in_body(answer: object) -> int:
    """Return the status of an error that came with HTTP 200, as OpenRouter sends once it has begun to answer."""
    match answer:
        case {"error": {"code": code}} | {"choices": [{"error": {"code": code}}]} if _is_error_status(code):
            return int(code)
    return 200


def _is_error_status(code: object) -> bool:
    return re.fullmatch(r"[45]\d\d", str(code)) is not None
