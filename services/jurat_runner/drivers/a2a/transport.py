"""Sends the SDK's requests like those of an `http` agent: pooled, retried and limited in size."""

from collections.abc import AsyncIterator

import aiohttp
import httpx

from jurat_domain.agents.a2a import A2aAgent
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.endpoints import ask, content_of


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, agent: A2aAgent, attempt: Attempt) -> None:
        self._agent, self._attempt = agent, attempt
        self._url = httpx.URL(attempt.shared.secrets.fill(agent.url))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url.copy_with(userinfo=b"")  # httpx has already put user:password in a header.
        if self._agent.headers and (url.scheme, url.netloc) != (self._url.scheme, self._url.netloc):
            elsewhere = f"{url.scheme}://{url.netloc.decode()}"
            raise Ended("error", f"its card points to {elsewhere}, but its headers are for its url alone", halts=True)
        # `ask` keeps a limiter per URL. Keep the card's apart, as the card may load while the agent is down.
        safe_url = self._agent.card_url if request.method == "GET" else self._agent.url
        response = await ask(
            self._attempt, safe_url, request.method, str(url), request.headers, request.content or None
        )
        headers = {"Content-Type": response.headers.get("Content-Type", "")}
        return httpx.Response(response.status, headers=headers, stream=_Content(response, safe_url))


class _Content(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, safe_url: str) -> None:
        self._response, self._safe_url = response, safe_url

    def __aiter__(self) -> AsyncIterator[bytes]:
        return content_of(self._response, self._safe_url)

    async def aclose(self) -> None:
        self._response.release()
