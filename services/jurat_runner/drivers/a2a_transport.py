"""What lies beneath the A2A SDK: pooled connections, patience, and a limit to a reply's size."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial

import httpx

from jurat_domain.agents.a2a import A2aAgent
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.http_endpoint import Unavailable, hold_to_size, patiently, refusal


class _Pool(httpx.AsyncHTTPTransport):
    def __init__(self) -> None:
        super().__init__(limits=httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2))


class _Bounded(httpx.AsyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_bytes():
            hold_to_size(size := size + len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


class Transport(httpx.AsyncBaseTransport):
    def __init__(self, agent: A2aAgent, attempt: Attempt) -> None:
        self._agent, self._attempt = agent, attempt
        self._home = httpx.URL(attempt.bench.secrets.fill(agent.url))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if self._agent.headers and (url.scheme, url.netloc) != (self._home.scheme, self._home.netloc):
            elsewhere = f"{url.scheme}://{url.netloc.decode()}"
            raise Ended("error", f"its card points to {elsewhere}, but its headers are for its url alone", halts=True)
        # A card that can be read says nothing of whether the agent behind it answers.
        place = self._agent.card_url if request.method == "GET" else self._agent.url
        response = await patiently(place, self._attempt, partial(self._send, request))
        kind = {"Content-Type": response.headers.get("Content-Type", "")}
        return httpx.Response(response.status_code, headers=kind, stream=_Bounded(response))

    async def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            response = await self._attempt.bench.kept(_Pool).handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unavailable(f"cannot connect: {error!r}") from None
        if response.status_code < 300:
            return response
        content = b""
        async with aclosing(response):
            async for chunk in response.aiter_bytes():
                if len(content := content + chunk) > 100_000:
                    break
        raise refusal(response.status_code, content, response.headers.get("Retry-After"))
