"""One agent call and one judged question a case, against an instant model: the rate and memory at two sizes."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median

import psutil

from tests.bench.measure import fresh_jurat, timed, yaml_file
from tests.bench.provider import provider
from tests.support.projects import BOT, cases, project

SERVERS = ("nats-server", "postgres")


def megabytes(others):
    """The PSS of each server, and of Jurat's own processes together."""
    sizes = Counter()
    for process in set(psutil.Process().children(recursive=True)) - others:
        with suppress(psutil.Error):
            sizes[process.name() if process.name() in SERVERS else "jurat"] += process.memory_full_info().pss / 1e6
    return sizes


def measure(count, prefix="openai"):
    """A model named hosted_vllm/ goes through LiteLLM."""
    file = project(cases(count), BOT | {"model": f"{prefix}/agent"}, concurrency=64, judge={"model": f"{prefix}/judge"})
    with provider() as env, fresh_jurat(**env) as jurat, ThreadPoolExecutor() as pool:
        others, samples = set(psutil.Process().children(recursive=True)), []
        running = pool.submit(timed, jurat, "run", yaml_file(jurat, file))
        while not running.done():
            samples.append(megabytes(others))
            time.sleep(0.5)
    parts = ", ".join(
        f"{name} {median(each[name] for each in samples):.0f} (peak {max(each[name] for each in samples):.0f})"
        for name in ("jurat", *SERVERS)
    )
    peak = max(each.total() for each in samples)
    print(
        f"{count:,} cases by {prefix}/: {count / running.result():.0f} a second, peak {peak:.0f} MB; {parts}",
        flush=True,
    )


def main():
    measure(5000)
    measure(50_000)
    measure(5000, "hosted_vllm")
