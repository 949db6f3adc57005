"""The time that the gateway adds to a model call: the median of a program's calls through it, less that without it."""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from jurat_client import AsyncClient
from tests.bench.kinds import launch, passed_runs
from tests.bench.measure import fresh_jurat
from tests.runner.gateway_provider import Provider
from tests.support.model import serving
from tests.support.projects import checked, script

CALLER = script(Path(__file__).with_name("gateway_caller.py").read_text(), gateway=True)
PATHS = ("/v1/chat/completions", "/v1/responses", "/v1/messages")
# The request's kilobytes, whether the reply is streamed, and its characters, of which a chunk has four.
SMALL = [(0, False, 40), (0, True, 40)]
LARGE = [(500, False, 40), (500, True, 40)]
LONG_REPLY = [(0, True, 2000)]
ROUNDS = 3


@contextmanager
def provider():
    """Run the scripted model in a process of its own, and give the settings that reach it."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())


async def added_time(client, jurat, prompt, agent, **more):
    direct = subprocess.run(CALLER["command"], input=prompt, env=jurat.env, capture_output=True, text=True, check=True)
    (run,) = await passed_runs(client, await launch(client, jurat, agent, checked(prompt=prompt), **more))
    assert run.record_source == "observed"
    *_, answer = [step async for step in client.record(run.run_id)]
    return float(answer.text.split()[-1]) - float(direct.stdout.split()[-1])


async def time_calls(jurat, env, place, cases, agent=CALLER, **more):
    async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
        for kilobytes, streamed, characters in cases:
            times = []
            for path in PATHS:
                prompt = json.dumps([path, kilobytes, streamed, characters])
                times.append(median([await added_time(client, jurat, prompt, agent, **more) for _ in range(ROUNDS)]))
            work = f"{kilobytes} kB in, {characters} characters out{', streamed' * streamed}"
            print(
                f"{place}, {work}, chat / Responses / Messages: {' / '.join(f'{t:.1f}' for t in times)} ms", flush=True
            )


def main():
    with provider() as settings:
        for programs, cases in {"unconfined": SMALL + LARGE + LONG_REPLY, "sandboxed": [SMALL[1], LARGE[1]]}.items():
            with fresh_jurat(JURAT_PROGRAMS=programs, **settings) as jurat, jurat.up() as env:
                asyncio.run(time_calls(jurat, env, programs, cases))


if __name__ == "__main__":
    model = Provider(remember=False)
    with serving(model.app) as model.url:
        print(json.dumps(model.env), flush=True)
        sys.stdin.read()
