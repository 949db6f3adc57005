"""Sends requests to an agent's server, and retries while it is busy or down."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress

import aiohttp
from pydantic import JsonValue

from jurat_domain.base import digest
from jurat_domain.provider_limits import ACCOUNT_SPENT, INPUT_FLAGGED, OVER_TOKEN_RATE
from jurat_llm.call import RequestFailed
from jurat_llm.connections import http_session, proxy_for
from jurat_llm.rate_limiter import RateLimiter, RequestKeepsFailing, ServerDown
from jurat_llm.retry_after import parse_retry_after
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.streams import bounded

BUSY = (408, 429, 502, 503, 504, 529)
_MAX_LONE_FAILURES = 3


class _Pool:
    def __init__(self) -> None:
        self.limiters: defaultdict[str, RateLimiter] = defaultdict(RateLimiter)
        # Close idle connections before the server does, or a request sent just as it closes is lost.
        self.session = http_session(keepalive_seconds=2)

    async def aclose(self) -> None:
        await self.session.close()


def headers_of(templates: dict[str, str], attempt: Attempt) -> dict[str, str]:
    headers = attempt.shared.secrets.fill_headers(templates)
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise Ended("error", f"the header {name} holds a line break or other than ASCII", halts=True)
    return headers


def idempotency_key(attempt: Attempt) -> str:
    """Derive a key from the run and the user's messages so far, so that a retried turn reuses the key."""
    said: list[JsonValue] = [step.text for step in attempt.record if step.type == "user"]
    return attempt.run_id if len(said) == 1 else f"{attempt.run_id}-{len(said)}-{digest(said)[:8]}"


async def ask(
    attempt: Attempt, safe_url: str, method: str, url: str, headers: Mapping[str, str], body: bytes | None
) -> aiohttp.ClientResponse:
    """Return a successful response, which the caller must release. `safe_url` has no secrets filled in."""
    pool = attempt.shared.singleton(_Pool)
    limiter = pool.limiters[safe_url]

    async def send() -> aiohttp.ClientResponse:
        try:
            response = await pool.session.request(
                method, url, data=body, headers=headers, allow_redirects=False, proxy=proxy_for(url)
            )
        except aiohttp.ClientSSLError as error:
            raise Ended("error", f"no trusted connection to {safe_url}: {error}", halts=True) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise RequestFailed(f"cannot connect: {type(error).__name__}") from None
        except ValueError:
            raise Ended("error", f"no request can be made of {safe_url} and its headers", halts=True) from None
        if response.status < 300:
            return response
        # Cap Retry-After, or the shared limiter would block later executions long after this one gave up.
        retry_after = min(parse_retry_after(response.headers), attempt.patience + 1)
        async with response:
            raise _error_of(response.status, await _start_of_body(response), retry_after)

    try:
        return await limiter.send(send, attempt.patience, attempt.extend_deadline, _MAX_LONE_FAILURES)
    except Ended:
        limiter.answered()
        raise
    except RequestKeepsFailing as error:
        raise Ended("error", f"{safe_url} {error}", final=True) from None
    except ServerDown as error:
        raise Ended("error", f"{safe_url} {error}", halts=True) from None
    except aiohttp.ClientError as error:
        raise _connection_broke(safe_url, error) from None


async def content_of(response: aiohttp.ClientResponse, safe_url: str) -> AsyncIterator[bytes]:
    try:
        async for chunk in bounded(response.content.iter_any(), "the server sent"):
            yield chunk
    except aiohttp.ClientError as error:
        raise _connection_broke(safe_url, error) from None


def _connection_broke(safe_url: str, error: aiohttp.ClientError) -> Ended:
    """Name only the error's type, as its text may quote a secret in the URL."""
    return Ended("error", f"the connection to {safe_url} broke: {type(error).__name__}")


async def _start_of_body(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    with suppress(aiohttp.ClientError):
        while len(content) < 100_000 and (chunk := await response.content.readany()):
            content += chunk
    return bytes(content)


def _error_of(status: int, body: bytes, retry_after: float) -> Exception:
    message = f"HTTP {status}: {body.decode(errors='replace').strip()}".removesuffix(": ")
    if INPUT_FLAGGED.search(message) or OVER_TOKEN_RATE.search(message):
        return Ended("error", f"its model's provider refused this request. {message}", final=True)
    if status == 402 or (status in (400, 429) and ACCOUNT_SPENT.search(message)):
        return Ended("error", f"its quota is spent. {message}", halts=True)
    if status in BUSY:
        return RequestFailed(message, status, retry_after)
    if status in (401, 403, 407):
        return Ended("error", f"check its headers and their secrets. {message}", halts=True)
    if status < 400:
        return Ended("error", f"check its url; no redirect is followed. {message}", halts=True)
    if status in (404, 405, 410):
        return Ended("error", f"check its url. {message}", halts=True)
    # 409 means that an earlier attempt with this Idempotency-Key is still under way, so retry.
    return Ended("error" if status == 409 else "failed", message)
