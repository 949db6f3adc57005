"""The time that the gateway adds to the median (and the fastest) of a program's model calls."""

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


async def added_times(client, jurat, prompt, agent, **more):
    """What is added to the median call and to the fastest, which a busy machine disturbs least."""
    direct, passed = [], []
    for _ in range(ROUNDS):
        printed = subprocess.check_output(CALLER["command"], input=prompt, env=jurat.env, text=True)
        direct += map(float, printed.split()[1:])
        (run,) = await passed_runs(client, await launch(client, jurat, agent, checked(prompt=prompt), **more))
        assert run.record_source == "observed"
        *_, answer = [step async for step in client.record(run.run_id)]
        passed += map(float, answer.text.split()[1:])
    return f"{median(passed) - median(direct):.1f} ({min(passed) - min(direct):.1f})"


async def time_calls(jurat, env, place, cases, agent=CALLER, **more):
    async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
        for kilobytes, streamed, characters in cases:
            prompts = [json.dumps([path, kilobytes, streamed, characters]) for path in PATHS]
            times = [await added_times(client, jurat, prompt, agent, **more) for prompt in prompts]
            work = f"{kilobytes} kB in, {characters} characters out{', streamed' * streamed}"
            print(f"{place}, {work}, chat / Responses / Messages: {' / '.join(times)} ms", flush=True)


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
