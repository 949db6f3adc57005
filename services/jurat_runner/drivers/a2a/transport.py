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
        url = request.url.copy_with(userinfo=b"")  # httpx has made a header of it.
        if self._agent.headers and (url.scheme, url.netloc) != (self._url.scheme, self._url.netloc):
            elsewhere = f"{url.scheme}://{url.netloc.decode()}"
            raise Ended("error", f"its card points to {elsewhere}, but its headers are for its url alone", halts=True)
        # A card that can be read says nothing of whether the agent behind it answers.
        place = self._agent.card_url if request.method == "GET" else self._agent.url
        response = await ask(self._attempt, place, request.method, str(url), request.headers, request.content or None)
        kind = {"Content-Type": response.headers.get("Content-Type", "")}
        return httpx.Response(response.status, headers=kind, stream=_Content(response, place))


class _Content(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, place: str) -> None:
        self._response, self._place = response, place

    def __aiter__(self) -> AsyncIterator[bytes]:
        return content_of(self._response, self._place)

    async def aclose(self) -> None:
        self._response.release()
