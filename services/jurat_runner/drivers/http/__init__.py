from collections.abc import AsyncIterator
from contextlib import suppress

from pydantic_core import to_json

from jurat_domain.agents.http import HttpAgent
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.http.reply import Reply
from jurat_runner.drivers.http.request import body_of, url_of
from jurat_runner.drivers.http.stream import server_sent
from jurat_runner.endpoints import ask, content_of, headers_of, key_of
from jurat_runner.streams import lines


async def drive(agent: HttpAgent, attempt: Attempt) -> None:
    url = attempt.shared.secrets.fill(url_of(agent))
    async for text in attempt.turns(with_context=agent.placeholders.isdisjoint(("context", "messages"))):
        headers = {"Idempotency-Key": key_of(attempt), **headers_of(agent.headers, attempt)}
        body, reply = to_json(body_of(agent, attempt, text)), Reply(agent)
        try:
            async with await ask(attempt, agent.url, "POST", url, headers, body) as response:
                await _read(response.content_type, content_of(response, agent.url), reply)
        finally:
            attempt.add(transcript := reply.transcript())
        reply.check(transcript)


async def _read(kind: str, chunks: AsyncIterator[bytes], reply: Reply) -> None:
    if kind == "text/event-stream":
        async for name, data in server_sent(lines(chunks)):
            if data.strip() == "[DONE]":
                reply.done = True
                return
            if data and name != "ping":
                reply.add(data, is_error=name == "error")
    elif kind.endswith(("ndjson", "jsonl", "jsonlines", "json-lines")):
        async for line in lines(chunks):
            if line.strip():
                reply.add(line, is_json=True)
    else:
        await _read_whole(chunks, reply, is_json=kind.endswith("json"))


async def _read_whole(chunks: AsyncIterator[bytes], reply: Reply, is_json: bool) -> None:
    content = bytearray()
    try:
        async for chunk in chunks:
            content += chunk
    except BaseException:
        # What has come is kept, but that it is cut off must not hide why.
        with suppress(Ended):
            reply.add(content.decode("utf-8-sig", "replace"), is_json=is_json)
        raise
    reply.add(content.decode("utf-8-sig", "replace"), is_json=is_json)
