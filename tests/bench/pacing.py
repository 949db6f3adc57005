"""A provider's rate limit, a small execution beside a large one, and more replicas."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

from jurat_client import Client
from tests.bench.measure import fresh_jurat, timed
from tests.bench.provider import provider
from tests.support import servers
from tests.support.cluster import ADMIN_KEY
from tests.support.limiters import LIMITERS
from tests.support.projects import cases, project
from tests.support.waiting import free_port


def seconds_of(client, **launch):
    began = time.monotonic()
    assert client.wait(client.launch("exp", **launch).id).verdict == "pass"
    return time.monotonic() - began


def rate_limit(limiter, count=1000):
    with provider(delay=0.05, limiter=limiter) as env, fresh_jurat(**env) as jurat, jurat.up():
        seconds = timed(jurat, "run", jurat.write(project(cases(count), concurrency=64)))
    # Up to 50 calls pass at once at the start, and say nothing about the rate.
    return f"50 calls a second by {limiter}: {(2 * count - 50) / seconds:.1f} a second, no run lost"


def beside_a_large_one(delay):
    with provider(delay=delay) as env, fresh_jurat(**env) as jurat, jurat.up() as stack:
        jurat.json("apply", file := jurat.write(project(cases(5), concurrency=64)))
        client = Client(stack["JURAT_URL"], stack["JURAT_API_KEY"])
        ways = {"the API": lambda: seconds_of(client), "jurat run": lambda: timed(jurat, "run", file)}
        alone = {name: median(way() for _ in range(5)) for name, way in ways.items()}
        large = client.launch("exp", repetitions=4000)
        time.sleep(1)
        for name, way in ways.items():
            beside = median(way() for _ in range(5))
            figures = f"{alone[name]:.2f} s alone, {beside:.2f} s beside 20,000, {beside / alone[name]:.2f} times"
            print(f"5 slots by {name} at {delay} s a call: {figures}", flush=True)
        assert client.execution(large.id).status == "running"


def replicas():
    """Each replica may hold 8 runs, as if that were all that its machine could bear."""
    with provider(delay=0.25) as env, fresh_jurat(**env) as jurat, ExitStack() as stack:
        url = f"http://127.0.0.1:{(port := free_port())}"
        jurat.env |= stack.enter_context(servers.embedded(jurat.folder / "servers"))
        jurat.env |= {"JURAT_PORT": str(port), "JURAT_ADMIN_KEY": ADMIN_KEY, "JURAT_CAPACITY": "8"}

        def serve(*names):
            process = jurat.start("serve", *names)
            stack.callback(lambda: (process.terminate(), jurat.finish(process)))
            while json.loads(process.stderr.readline())["event"] != "started":
                pass

        serve("api", "projector", "scheduler", "verdict")
        (client := Client(url, ADMIN_KEY)).catch_up()
        jurat.json("apply", jurat.write(project(cases(8), concurrency=128)), JURAT_URL=url, JURAT_API_KEY=ADMIN_KEY)
        for count, more in ((1, 1), (2, 1), (4, 2)):
            for _ in range(more):
                serve("runner", "judge")
            print(
                f"{count} replicas: {128 * count / seconds_of(client, repetitions=16 * count):.0f} cases a second",
                flush=True,
            )


def main():
    with ThreadPoolExecutor() as pool:
        print(*pool.map(rate_limit, LIMITERS), sep="\n", flush=True)
    beside_a_large_one(0.2)
    beside_a_large_one(0)
    replicas()
