"""Passes one call to the provider, and its reply back."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic

import aiohttp
from aiohttp import web

from jurat_domain.limits import MAX_BYTES
from jurat_domain.secrets import MASK
from jurat_llm.call import RequestFailed
from jurat_llm.connections import CONNECT_SECONDS, http_session, proxy_for
from jurat_llm.models import ModelSettings
from jurat_runner.gateway.endpoints import CHAT, Endpoint
from jurat_runner.gateway.requests import Request, parsed

_OF_THE_CONNECTION = {
    *("connection", "keep-alive", "transfer-encoding", "te", "trailer", "upgrade", "expect", "host"),
    *("content-length", "content-encoding", "accept-encoding", "proxy-authorization", "proxy-connection"),
}
_OF_THE_ACCOUNT = {
    *("authorization", "x-api-key", "api-key", "cookie", "set-cookie", "location"),
    *("openai-organization", "openai-project", "anthropic-organization-id"),
}
_KEPT_BACK = _OF_THE_CONNECTION | _OF_THE_ACCOUNT
_NO_CHOICES = re.compile(rb'"choices"\s*:\s*(?:\[\s*\]|null)')
_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")
_SHORTEST_MASKED_KEY = 12


class Pool:
    """The runner's connections to providers."""

    def __init__(self) -> None:
        self.session = http_session()
        self.timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=ModelSettings().model_timeout)

    async def aclose(self) -> None:
        await self.session.close()


def refusal(status: int, message: str) -> web.Response:
    """Make an error in a shape that both providers' SDKs read."""
    body = {"type": "error", "error": {"type": "jurat_gateway", "message": message}}
    return web.json_response(body, status=status, headers={} if status >= 500 else {"x-should-retry": "false"})


class Forwarding:
    def __init__(self, pool: Pool, http: web.BaseRequest, request: Request) -> None:
        self._pool, self._http, self._request = pool, http, request
        self._hides_usage = False
        self.received = bytearray()
        self.failure: RequestFailed | None = None
        self.is_delivered = False
        self.heard_at = monotonic()
        """When the provider last sent something, or else when the call began."""

    async def run(self, endpoint: Endpoint, on_reply: Callable[[], None]) -> web.StreamResponse:
        """Send the whole response. Keep reading if the program hangs up, since the tokens are told last."""
        self._endpoint = endpoint
        try:
            async with await self._send() as upstream:
                on_reply()
                if upstream.status == 200 and upstream.content_type == "text/event-stream":
                    return await self._pass_stream(upstream)
                return await self._pass_whole(upstream)
        except (aiohttp.ClientError, TimeoutError) as error:
            self.failure = RequestFailed(f"{type(error).__name__}: {error}")
            return refusal(502, f"the provider did not answer: {type(error).__name__}")

    async def _send(self) -> aiohttp.ClientResponse:
        if self._http.path == CHAT and (asking := self._request.asking_for_usage()):
            upstream = await self._post(asking)
            # Some compatible servers refuse the option. If the request is wrong anyway, it is refused again.
            if upstream.status not in (400, 422):
                self._hides_usage = True
                return upstream
            upstream.release()
        return await self._post(self._request.body)

    async def _post(self, body: bytes) -> aiohttp.ClientResponse:
        url = self._endpoint.url_of(self._http.path)
        return await self._pool.session.post(
            url,
            params=self._http.query,
            data=body,
            headers=_passed_on(self._http.headers) | self._endpoint.login,
            allow_redirects=False,
            proxy=proxy_for(url),
            timeout=self._pool.timeout,
        )

    async def _pass_whole(self, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
        async for chunk in upstream.content.iter_any():
            self._keep(chunk)
        body = self._without_key(bytes(self.received))
        if upstream.status != 200:
            self.failure = RequestFailed(f"HTTP {upstream.status}: {body.decode(errors='replace')}", upstream.status)
        response = web.Response(status=upstream.status, body=body, headers=_passed_on(upstream.headers))
        with suppress(ConnectionError):
            await response.prepare(self._http)
            await response.write_eof()
            self.is_delivered = True
        return response

    async def _pass_stream(self, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
        response = web.StreamResponse(headers=_passed_on(upstream.headers))
        with suppress(ConnectionError):
            await response.prepare(self._http)
        passed = 0
        try:
            async for chunk in upstream.content.iter_any():
                self._keep(chunk)
                end = _end_of_last_event(self.received, len(self.received) - len(chunk))
                if end > passed:
                    await self._write(response, bytes(self.received[passed:end]))
                    passed = end
        except (aiohttp.ClientError, TimeoutError) as error:
            self.failure = RequestFailed(f"the stream broke: {type(error).__name__}")
        await self._write(response, bytes(self.received[passed:]))
        if self.failure and self._http.transport:
            self._http.transport.close()  # Without the last chunk, the program sees the break too.
        with suppress(ConnectionError):
            await response.write_eof()
        return response

    async def _write(self, response: web.StreamResponse, events: bytes) -> None:
        if self._hides_usage and _NO_CHOICES.search(events):
            events = b"".join(event for event in _EVENT_END.split(events) if not _is_only_usage(event))
        if events:
            with suppress(ConnectionError):
                await response.write(self._without_key(events))
                self.is_delivered = True

    def _keep(self, chunk: bytes) -> None:
        self.received += chunk
        self.heard_at = monotonic()
        if len(self.received) > MAX_BYTES:
            raise aiohttp.ClientPayloadError(f"the reply is over the limit of {MAX_BYTES // 1_000_000} MB")

    def _without_key(self, body: bytes) -> bytes:
        """Mask the key, which a provider may quote when it refuses it."""
        key = self._endpoint.key
        return body.replace(key.encode(), MASK.encode()) if len(key) >= _SHORTEST_MASKED_KEY else body


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name.lower() not in _KEPT_BACK}


def _end_of_last_event(stream: bytearray, start: int) -> int:
    ends = ((stream.rfind(blank, max(0, start - 2)), len(blank)) for blank in (b"\n\n", b"\n\r\n"))
    return max((at + length for at, length in ends if at >= 0), default=0)


def _is_only_usage(event: bytes) -> bool:
    """Recognise the chunk that the program did not ask for. Code that reads `choices[0]` would crash on it."""
    chunk = parsed(event.partition(b"data:")[2]) if _NO_CHOICES.search(event) else None
    return isinstance(chunk, dict) and bool(chunk.get("usage")) and not chunk.get("choices")
