"""A scripted OpenAI-compatible model on loopback."""

import ast
import asyncio
import inspect
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def text(self):
        contents = (message.get("content") or "" for message in self.body["messages"])
        return "\n".join(c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c) for c in contents)

    @property
    def fields(self):
        """Those that the reply is asked to have."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})

    @property
    def kind(self):
        kinds = {"answer": "judge", "about": "classify", "done": "user", "scenarios": "writer", "evaluations": "writer"}
        kinds |= {"kinds": "namer", "r1": "sorter"}
        return next((kind for field, kind in kinds.items() if field in self.fields), "agent")

    @property
    def question(self):
        return self.text.rpartition("Question: ")[2]


def verdict(answer="yes", quotes=(), confidence=0.9, **more):
    return {"quotes": list(quotes), "reasoning": f"I say {answer}.", "answer": answer, "confidence": confidence, **more}


def completion(content, finish_reason="stop", prompt_tokens=100, **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 10, "total_tokens": prompt_tokens + 10}
    return web.json_response(
        {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}
    )


def refusal(status, message="no", code=None, **headers):
    return web.json_response({"error": {"message": message, "code": code}}, status=status, headers=headers)


def echo(request):
    return f"You said: {request.body['messages'][-1]['content']}"


def quote_the_agent(request):
    """Says yes, on the strength of the agent's last words."""
    said = re.findall(r"^\d+\. agent says: (.*)$", request.text, re.MULTILINE)
    return verdict("yes", [ast.literal_eval(said[-1])[:60]] if said else [], score=90)


class ScriptedModel:
    """Set `agent`, `classify`, `judge` or `user` to a function of the request that returns text, JSON or a response."""

    def __init__(self, remember=True):
        self.agent, self.classify, self.judge = echo, lambda _: {"about": "message"}, quote_the_agent
        self.requests, self.remember = [], remember
        self.in_flight = self.most_in_flight = 0
        self.app = web.Application(client_max_size=1 << 28)
        self.app.router.add_post("/v1/chat/completions", self._answer)

    def calls(self, kind):
        return [request for request in self.requests if request.kind == kind]

    @property
    def env(self):
        return {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "sk-test-0123456789abcdef"}

    async def _answer(self, http):
        request = Request(json.loads(await http.read()), http.headers)
        if self.remember:
            self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            reply = getattr(self, request.kind)(request)
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.in_flight -= 1
        return reply if isinstance(reply, web.StreamResponse) else completion(reply)

    @contextmanager
    def serving(self):
        with serving(self.app) as self.url:
            yield self


@contextmanager
def serving(app):
    """Serve an aiohttp app from a thread, and give its address."""
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
