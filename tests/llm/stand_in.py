"""One loopback server at the address of every provider."""

import inspect
from contextlib import contextmanager

from aiohttp import web
from pydantic import BaseModel

from jurat_llm.prompts import Prompt
from tests.support.model import completion, serving

KEY = "sk-stand-in-0123456789"
PROMPT = Prompt("Reply in JSON.", "", "Question: Is it so?")
YES = '{"answer": "yes"}'


class Verdict(BaseModel):
    answer: str


class StandIn:
    """Set `answer` to a function of the request's body that returns a response."""

    def reset(self):
        self.answer, self.bodies, self.loaded = lambda _: completion(YES), [], []

    @property
    def env(self):
        keyed = ("OPENAI", "ANTHROPIC", "GEMINI", "AZURE", "OPENROUTER", "DEEPSEEK", "GROQ", "HOSTED_VLLM")
        addresses = [f"{provider}_API_BASE" for provider in (*keyed, "OLLAMA")]
        addresses += ["OPENAI_BASE_URL", "AWS_BEDROCK_RUNTIME_ENDPOINT"]
        keys = [*(f"{provider}_API_KEY" for provider in keyed), "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        aws = {"AWS_REGION_NAME": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
        return dict.fromkeys(addresses, self.url) | dict.fromkeys(keys, KEY) | aws

    async def _handle(self, request):
        if request.path == "/api/ps":
            return web.json_response({"models": self.loaded})
        if request.path == "/api/show":
            return web.json_response({})
        self.bodies.append(await request.json())
        response = self.answer(self.bodies[-1])
        return await response if inspect.isawaitable(response) else response

    @contextmanager
    def serving(self):
        app = web.Application(client_max_size=1 << 24)
        app.router.add_route("*", "/{path:.*}", self._handle)
        with serving(app) as self.url:
            yield self


def ollama_reply(text, prompt_tokens=100):
    counts = {"prompt_eval_count": prompt_tokens, "eval_count": 5}
    message = {"role": "assistant", "content": text}
    return web.json_response({"model": "m", "message": message, "done": True, "done_reason": "stop", **counts})
