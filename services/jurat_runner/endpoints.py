"""Calling an agent's server: what it means by a status, and waiting for one that is busy or down."""

import os
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from time import monotonic

import aiohttp
from pydantic import JsonValue

from jurat_domain.base import digest
from jurat_llm.gate import Gate, seconds_in
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.streams import bounded

CONNECT_SECONDS = 10
BUSY = (408, 429, 502, 503, 504, 529)
_MAX_LONE_FAILURES = 3
"""How often a request may fail while the server answers others, before the request is taken to be the cause."""


class _Unavailable(Exception):
    def __init__(self, trouble: str, status: int = 0, retry_after: str = "") -> None:
        super().__init__(trouble)
        self.status, self.seconds = status, seconds_in(retry_after)


class _Pool:
    def __init__(self) -> None:
        self.gates: defaultdict[str, Gate] = defaultdict(Gate)
        self.session = aiohttp.ClientSession(
            # A request that meets the server's closing of an idle connection is lost, so this side closes first.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            headers={"Content-Type": "application/json"},
            cookie_jar=aiohttp.DummyCookieJar(),
            # Looking for a proxy costs a thread hop per call.
            trust_env=any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ),
        )

    async def aclose(self) -> None:
        await self.session.close()


def headers_of(templates: dict[str, str], attempt: Attempt) -> dict[str, str]:
    headers = attempt.shared.secrets.fill_headers(templates)
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise Ended("error", f"the header {name} holds a line break or other than ASCII", halts=True)
    return headers


def key_of(attempt: Attempt) -> str:
    """The same for a turn in each attempt, unless a simulated user has said something else."""
    said: list[JsonValue] = [step.text for step in attempt.record if step.type == "user"]
    return attempt.run_id if len(said) == 1 else f"{attempt.run_id}-{len(said)}-{digest(said)[:8]}"


async def ask(
    attempt: Attempt, place: str, method: str, url: str, headers: Mapping[str, str], body: bytes | None
) -> aiohttp.ClientResponse:
    """A successful response, which the caller must release. `place` is the address as defined, with no secret in it."""
    pool = attempt.shared.kept(_Pool)

    async def send() -> aiohttp.ClientResponse:
        try:
            response = await pool.session.request(method, url, data=body, headers=headers, allow_redirects=False)
        except aiohttp.ClientSSLError as error:
            raise Ended("error", f"no trusted connection to {place}: {error}", halts=True) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise _Unavailable(f"cannot connect: {type(error).__name__}") from None
        except ValueError:
            raise Ended("error", f"no request can be made of {place} and its headers", halts=True) from None
        if response.status < 300:
            return response
        async with response:
            raise _refusal(response.status, await _beginning(response), response.headers.get("Retry-After", ""))

    try:
        return await _patiently(attempt, place, pool.gates[place], send)
    except aiohttp.ClientError as error:
        raise _broken(place, error) from None


async def content_of(response: aiohttp.ClientResponse, place: str) -> AsyncIterator[bytes]:
    try:
        async for chunk in bounded(response.content.iter_any(), "the server sent"):
            yield chunk
    except aiohttp.ClientError as error:
        raise _broken(place, error) from None


def _broken(place: str, error: aiohttp.ClientError) -> Ended:
    """The error's text may quote the address, with a secret in it."""
    return Ended("error", f"the connection to {place} broke: {type(error).__name__}")


async def _beginning(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    with suppress(aiohttp.ClientError):
        while len(content) < 100_000 and (chunk := await response.content.readany()):
            content += chunk
    return bytes(content)


def _refusal(status: int, body: bytes, retry_after: str) -> Exception:
    trouble = f"HTTP {status}: {body.decode(errors='replace').strip()}".removesuffix(": ")
    if status == 402 or (status == 429 and b"insufficient_quota" in body):
        return Ended("error", f"its quota is spent. {trouble}", halts=True)
    if status in BUSY:
        return _Unavailable(trouble, status, retry_after)
    if status in (401, 403, 407):
        return Ended("error", f"check its headers and their secrets. {trouble}", halts=True)
    if status in (404, 405, 410) or status < 400:
        return Ended("error", f"check its url{'; no redirect is followed' * (status < 400)}. {trouble}", halts=True)
    # By the Idempotency-Key convention, an earlier attempt with this key is still under way.
    return Ended("error" if status == 409 else "failed", trouble)


async def _patiently(
    attempt: Attempt, place: str, gate: Gate, send: Callable[[], Awaitable[aiohttp.ClientResponse]]
) -> aiohttp.ClientResponse:
    """Outlast rate limits and outages, off the agent's clock."""
    began, failed_at, again_at, lone_failures = monotonic(), float("inf"), 0.0, 0
    while await gate.enter(began, attempt.patience, attempt.lose, again_at):
        sent_at = monotonic()
        try:
            reply = await send()
        except _Unavailable as busy:
            attempt.lose(monotonic() - sent_at)
            # The gate outlives the execution, which must not shut out the next one for longer than it waited itself.
            again_at = gate.refused(sent_at, busy.status == 429, str(busy), min(busy.seconds, attempt.patience + 1))
            lone_failures += busy.status != 429 and gate.answered_at > failed_at
            if lone_failures >= _MAX_LONE_FAILURES:
                raise Ended("error", f"{place} keeps failing on this request: {busy}", final=True) from None
            failed_at = monotonic()
        except Ended:
            gate.answered()
            raise
        else:
            gate.answered()
            return reply
    raise Ended("error", f"{place} has not answered for {attempt.patience:g} seconds: {gate.trouble}", halts=True)
