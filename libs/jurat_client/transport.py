"""Sends requests to the API, and raises its refusals as exceptions."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from math import inf
from time import monotonic
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel
from pydantic_core import to_json

from jurat_domain.limits import MAX_PAGE
from jurat_domain.pages import Page
from jurat_domain.refusals import Damaged, Problem, Refusal, Unavailable, refusing_invalid
from jurat_domain.stored import read_stored

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


def path_of(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='@')}" for part in parts)


def validated(model: type[M], given: BaseModel | None = None, /, **fields: object) -> M:
    with refusing_invalid():
        return model.model_validate((vars(given) if given else {}) | fields)


async def with_retries(request: Callable[[], Awaitable[T]], seconds: float) -> T:
    deadline = monotonic() + seconds
    pause, tries = 0.02, 0
    while True:
        try:
            return await request()
        except Unavailable as outage:
            if monotonic() > deadline or isinstance(outage, Damaged):
                raise
            if seconds == inf and tries % 60 == 0:
                logging.getLogger("jurat").warning("%s; trying again", outage)
        tries += 1
        pause = min(1, pause * 1.2)
        await asyncio.sleep(pause)


class Transport:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, project: str | None = None, patience: float = 30
    ) -> None:
        """Default to JURAT_URL, JURAT_API_KEY and JURAT_PROJECT. Retry idempotent requests for `patience` seconds."""
        url, key = url or os.environ.get("JURAT_URL"), key or os.environ.get("JURAT_API_KEY")
        if not url or not key:
            raise Refusal("set JURAT_URL and JURAT_API_KEY to those of a Jurat server")
        if not url.startswith(("http://", "https://")):
            raise Refusal("JURAT_URL should start with http:// or https://")
        self.url = url.rstrip("/")
        self.patience = patience
        self.project = self._chosen_project = project or os.environ.get("JURAT_PROJECT") or None
        self._http = httpx.AsyncClient(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"},
            timeout=httpx.Timeout(120, connect=5),
            verify=url.startswith("https://"),  # Plain HTTP skips the slow loading of certificates.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),  # No proxy for loopback.
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _get(self, path: str, model: type[T], query: Mapping[str, Any] | None = None) -> T:
        return await with_retries(lambda: self._send("GET", path, model, query), self.patience)

    async def _post(self, path: str, model: type[T], body: object = None, **request: Any) -> T:
        content = body.model_dump_json(exclude_none=True).encode() if isinstance(body, BaseModel) else to_json(body)
        return await self._send("POST", path, model, content=content, **request)

    async def _pages(self, path: str, model: Any, query: BaseModel | None = None) -> AsyncIterator[Any]:
        filters = {"limit": MAX_PAGE} | (query.model_dump(mode="json", exclude_defaults=True) if query else {})
        while True:
            page = await self._get(path, Page[model], filters)
            for item in page.data:
                yield item
            if page.next_cursor is None:
                return
            filters["cursor"] = page.next_cursor

    async def _send(
        self, method: str, path: str, model: type[T], query: Mapping[str, Any] | None = None, **request: Any
    ) -> T:
        return self._parse(await self._request(method, path, query, **request), model)

    def _params(self, query: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return {name: value for name, value in {"project": self.project, **(query or {})}.items() if value is not None}

    async def _request(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, **request: Any
    ) -> httpx.Response:
        try:
            response = await self._http.request(method, path, params=self._params(query), **request)
        except httpx.TransportError as error:
            raise Unavailable(f"Jurat does not answer at {self.url}: {error or type(error).__name__}") from None
        if not response.is_success:
            raise self._parse(response, Problem).refusal()
        return response

    async def _download(self, path: str) -> AsyncIterator[bytes]:
        try:
            async with self._http.stream("GET", path, params=self._params()) as response:
                if not response.is_success:
                    await response.aread()
                    raise self._parse(response, Problem).refusal()
                async for chunk in response.aiter_bytes():
                    yield chunk
        except httpx.TransportError as error:
            raise Unavailable(f"the export from {self.url} is not whole: {error or type(error).__name__}") from None

    def _parse(self, response: httpx.Response, model: type[T]) -> T:
        try:
            return read_stored(model, response.content)
        except ValueError:
            kind = Unavailable if response.is_server_error else Refusal
            raise kind(f"{self.url} does not answer as Jurat does: HTTP {response.status_code}") from None
