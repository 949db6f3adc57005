"""The scripted model that every benchmark and every peer talks to, in a process of its own."""

import asyncio
import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count

import httpx
from aiohttp import web

from tests.support.limiters import LIMITERS
from tests.support.model import ScriptedModel, completion, refusal, verdict

GRADES = {
    "deepeval": {"score": 10, "reason": "Fine."},
    "promptfoo": {"pass": True, "score": 1, "reason": "Fine."},
    "inspect": "Fine.\nGRADE: C",
}


class Provider(ScriptedModel):
    def __init__(self, delay=0, answer=20, in_flight=100_000, limiter=None):
        super().__init__(remember=False)
        self.agent = self.judge = self._reply
        self._delay, self._turns, self._admit = delay, asyncio.Semaphore(in_flight), limiter and LIMITERS[limiter]()
        self._text = ("An answer. " * answer)[:answer]
        self._cached, self.tally, self._serial = set(), Counter(), count()
        self.app.router.add_get("/tally", self._tell)

    async def _tell(self, _request):
        tally, self.tally = self.tally, Counter()
        return web.json_response(tally)

    async def _reply(self, request):
        if self._admit and not self._admit(time.monotonic()):
            return refusal(429, "Slow down.", **{"Retry-After": "1"})
        self.tally["calls"] += 1
        if self._delay:
            async with self._turns:
                prefix = self._bill(request)
                await asyncio.sleep(self._delay)
                self._cached.add(prefix)
        name = request.body.get("model", "agent")
        if name == "agent":
            return f"{next(self._serial)}, {request.text[-12:]}: {self._text}"  # No run finds another's in the cache.
        if name == "pydantic":
            call = {"name": "final_result", "arguments": json.dumps(GRADES["promptfoo"])}
            return completion(None, "tool_calls", tool_calls=[{"id": "1", "type": "function", "function": call}])
        return GRADES.get(name) or verdict("yes", ["An answer."])

    def _bill(self, request):
        """In characters. A marked prefix costs 1.25 until a call with it has been answered, and then 0.1."""
        if request.body["model"] == "agent":
            return None
        content = request.body["messages"][-1]["content"]
        marked = isinstance(content, list) and "cache_control" in content[0]
        prefix = request.text[: -len(content[1]["text"])] if marked else ""
        self.tally["billed"] += len(request.text) + len(prefix) * ((0.1 if prefix in self._cached else 1.25) - 1)
        return prefix


@contextmanager
def provider(**options):
    """Gives the settings that reach it."""
    command = [sys.executable, "-m", __name__, json.dumps(options)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        env = json.loads(process.stdout.readline())
        yield env | {"HOSTED_VLLM_API_BASE": env["OPENAI_BASE_URL"]}


def tally(env):
    """Since it was last asked."""
    return httpx.get(env["OPENAI_BASE_URL"].replace("/v1", "/tally"), trust_env=False).json()


if __name__ == "__main__":
    with Provider(**json.loads(sys.argv[1])).serving() as model:
        print(json.dumps(model.env), flush=True)
        sys.stdin.read()
