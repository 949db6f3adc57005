"""Runs an HTTP agent, with one POST a turn."""

import codecs
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from aiohttp import ClientResponse
from pydantic_core import to_json

from jurat_domain.agents.http import HttpAgent
from jurat_formats.transcripts.streams.vercel import data_stream_as_json_lines
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.http.reply import Reply
from jurat_runner.drivers.http.request import body_of, url_of
from jurat_runner.endpoints import ask, content_of, headers_of, idempotency_key
from jurat_runner.streams import add_parsed, lines, server_sent_events

_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


async def drive(agent: HttpAgent, attempt: Attempt) -> None:
    url = attempt.shared.secrets.fill(url_of(agent))
    async for text in attempt.turns(with_context=agent.placeholders.isdisjoint(("context", "messages"))):
        headers = {"Idempotency-Key": idempotency_key(attempt), **headers_of(agent.headers, attempt)}
        body = to_json(body_of(agent, attempt, text))
        reply = Reply(agent)
        try:
            async with await ask(attempt, agent.url, "POST", url, headers, body) as response:
                await read_body(response.content_type, _body_as_utf8(response, agent.url), reply)
        finally:
            await add_parsed(attempt, partial(reply.priced_transcript, attempt.shared.models), reply.size)
        reply.require_answer()


async def _body_as_utf8(response: ClientResponse, safe_url: str) -> AsyncIterator[bytes]:
    try:
        decoder = codecs.getincrementaldecoder(response.charset or "utf-8")("replace")
    except LookupError:
        raise Ended("error", f"Jurat cannot read the encoding '{response.charset}'", final=True) from None
    async for chunk in content_of(response, safe_url):
        yield decoder.decode(chunk).encode(errors="replace")
    yield decoder.decode(b"", final=True).encode(errors="replace")


async def read_body(content_type: str, chunks: AsyncIterator[bytes], reply: Reply) -> None:
    if content_type == "text/event-stream":
        async for name, data in server_sent_events(lines(chunks)):
            if data.strip() == "[DONE]":
                reply.done = True
                return
            if data and name != "ping":
                reply.add(data, name=name)
    elif content_type.endswith(("ndjson", "jsonl", "jsonlines", "json-lines")):
        async for line in lines(chunks):
            if line.strip():
                reply.add(line, is_json=True)
    else:
        await _read_whole(chunks, reply, content_type)


async def _read_whole(chunks: AsyncIterator[bytes], reply: Reply, content_type: str) -> None:
    is_json = content_type.endswith("json")
    content = bytearray()
    try:
        async for chunk in chunks:
            content += chunk
    except BaseException:
        # Keep the partial body. A parse error must not hide the original exception.
        with suppress(Ended):
            reply.add(content.decode("utf-8-sig", "replace"), is_json=is_json)
        raise
    text = content.decode("utf-8-sig", "replace")
    # The content type alone does not tell: Flask and Express send any text as `text/html`.
    if content_type == "text/html" and _WEB_PAGE.match(text):
        raise Ended("error", "the reply is a web page, such as a sign-in page, and no answer: check `url`", final=True)
    # The Vercel AI SDK sends its data stream as plain text.
    if not is_json and (events := data_stream_as_json_lines(text)) != text:
        for line in filter(None, events.split("\n")):
            reply.add(line, is_json=True)
    elif text.strip():
        reply.add(text, is_json=is_json)
