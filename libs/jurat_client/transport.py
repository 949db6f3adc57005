"""Requests to the API, with refusals as exceptions."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import cache
from itertools import count
from math import inf
from time import monotonic
from types import TracebackType
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from jurat_domain.limits import MAX_PAGE
from jurat_domain.pages import Page
from jurat_domain.refusals import Problem, Refusal, Unavailable

T = TypeVar("T")


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def path_of(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='@')}" for part in parts)


async def patiently(request: Callable[[], Awaitable[T]], seconds: float) -> T:
    """Repeat a request while the server is unavailable. A wait without end is logged, so that it is not silent."""
    give_up, pause = monotonic() + seconds, 0.02
    for tries in count():
        try:
            return await request()
        except Unavailable as outage:
            if monotonic() > give_up:
                raise
            if seconds == inf and tries % 60 == 0:
                logging.getLogger("jurat").warning("%s; trying again", outage)
        await asyncio.sleep(pause := min(1, pause * 1.2))
    raise AssertionError


class Transport:
    def __init__(self, url: str | None = None, key: str | None = None, *, patience: float = 30) -> None:
        """By default from JURAT_URL and JURAT_API_KEY. What is safe to repeat is, for `patience` seconds."""
        url, key = url or os.environ.get("JURAT_URL"), key or os.environ.get("JURAT_API_KEY")
        if not url or not key:
            raise Refusal("set JURAT_URL and JURAT_API_KEY to those of a Jurat server")
        if not url.startswith(("http://", "https://")):
            raise Refusal("JURAT_URL should start with http:// or https://")
        self.url, self.patience = url.rstrip("/"), patience
        self._http = httpx.AsyncClient(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {key.strip()}", "Content-Type": "application/json"},
            timeout=httpx.Timeout(120, connect=5),
            # Loading certificates takes longer than most requests, and no proxy can reach loopback.
            verify=url.startswith("https://"),
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _get(self, path: str, shape: type[T], query: Mapping[str, Any] | None = None) -> T:
        return await patiently(lambda: self._send("GET", path, shape, params=query), self.patience)

    async def _post(
        self, path: str, shape: type[T], body: object = None, headers: Mapping[str, str] | None = None
    ) -> T:
        content = body.model_dump_json(exclude_none=True).encode() if isinstance(body, BaseModel) else to_json(body)
        return await self._send("POST", path, shape, content=content, headers=headers)

    async def _pages(self, path: str, shape: Any, query: BaseModel | None = None) -> AsyncIterator[Any]:
        filters = {"limit": MAX_PAGE} | (query.model_dump(mode="json", exclude_defaults=True) if query else {})
        while True:
            page = await self._get(path, Page[shape], filters)
            for item in page.data:
                yield item
            if page.next_cursor is None:
                return
            filters["cursor"] = page.next_cursor

    async def _send(self, method: str, path: str, shape: type[T], **request: Any) -> T:
        try:
            response = await self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise Unavailable(f"Jurat does not answer at {self.url}: {error or type(error).__name__}") from None
        try:
            if response.is_success:
                answer: T = _adapter(shape).validate_json(response.content, extra="ignore")
                return answer
            raise Problem.model_validate_json(response.content, extra="ignore").refusal()
        except ValidationError:
            kind = Unavailable if response.is_server_error else Refusal
            raise kind(f"{self.url} does not answer as Jurat does: HTTP {response.status_code}") from None
