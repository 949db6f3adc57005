import os
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

import aiohttp
from pydantic_core import to_json

from jurat_domain.agents.http import HttpAgent
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.http_endpoint import (
    CONNECT_SECONDS,
    Unavailable,
    headers_of,
    hold_to_size,
    patiently,
    refusal,
)
from jurat_runner.drivers.http_reply import Reply
from jurat_runner.drivers.http_request import body_of, key_of, url_of
from jurat_runner.drivers.http_stream import lines, server_sent


class _Pool:
    def __init__(self) -> None:
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            headers={"Content-Type": "application/json"},
            cookie_jar=aiohttp.DummyCookieJar(),
            # Looking for a proxy costs a thread hop per call.
            trust_env=any(name.lower() in ("http_proxy", "https_proxy") for name in os.environ),
        )

    async def aclose(self) -> None:
        await self.session.close()


async def drive(agent: HttpAgent, attempt: Attempt) -> None:
    async for text in attempt.turns(with_context=agent.placeholders.isdisjoint(("context", "messages"))):
        reply, send = Reply(agent), partial(_send, agent, attempt, to_json(body_of(agent, attempt, text)))
        try:
            async with await patiently(agent.url, attempt, send) as response:
                await _read(response, reply)
        except aiohttp.ClientError as error:
            # Its text may quote the address, with a secret in it.
            raise Ended("error", f"the connection to {agent.url} broke: {type(error).__name__}") from None
        finally:
            attempt.add(transcript := reply.transcript())
        reply.check(transcript)


async def _send(agent: HttpAgent, attempt: Attempt, body: bytes) -> aiohttp.ClientResponse:
    session, url = attempt.bench.kept(_Pool).session, attempt.bench.secrets.fill(url_of(agent))
    headers = {"Idempotency-Key": key_of(attempt), **headers_of(agent.headers, attempt)}
    try:
        response = await session.post(url, data=body, headers=headers, allow_redirects=False)
    except aiohttp.ClientSSLError as error:
        raise Ended("error", f"no trusted connection to {agent.url}: {error}", halts=True) from None
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise Unavailable(f"cannot connect: {type(error).__name__}") from None
    except ValueError:
        raise Ended("error", f"no request can be made of {agent.url} and its headers", halts=True) from None
    if response.status < 300:
        return response
    async with response:
        content = bytearray()
        with suppress(aiohttp.ClientError):
            while len(content) < 100_000 and (chunk := await response.content.readany()):
                content += chunk
        raise refusal(response.status, bytes(content), response.headers.get("Retry-After"))


async def _chunks(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.content.iter_any():
        hold_to_size(size := size + len(chunk))
        yield chunk


async def _read(response: aiohttp.ClientResponse, reply: Reply) -> None:
    kind = response.content_type
    if kind == "text/event-stream":
        async for name, data in server_sent(lines(_chunks(response))):
            if data.strip() == "[DONE]":
                reply.done = True
                return
            if data and name != "ping":
                reply.add(data, is_error=name == "error")
    elif kind.endswith(("ndjson", "jsonl", "jsonlines", "json-lines")):
        async for line in lines(_chunks(response)):
            if line.strip():
                reply.add(line, is_json=True)
    else:
        content, is_json = bytearray(), kind.endswith("json")
        try:
            async for chunk in _chunks(response):
                content += chunk
        except BaseException:
            with suppress(Ended):
                reply.add(content.decode("utf-8-sig", "replace"), is_json=is_json)
            raise
        reply.add(content.decode("utf-8-sig", "replace"), is_json=is_json)
