"""False alarms, drops that are caught, and the time to compare two executions of 10,000 slots."""

import time
from statistics import median

import httpx

from tests.bench.measure import fresh_jurat
from tests.bench.provider import provider
from tests.support.projects import project
from tests.support.simulation import SUITES, called_regressed, coverage

SHAPES = [(1, 10), (3, 10), (10, 1), (10, 5), (40, 1), (40, 3), (40, 10), (100, 1), (100, 3), (400, 1)]


def simulate(trials=2000):
    print("| Scenarios × repetitions | False alarms | 10 points caught | 20 points caught | Coverage |")
    for shape in SHAPES:
        alarms = max(called_regressed(suite, *shape, trials) for suite in ("steady", "coin", "mixed"))
        caught = [
            " / ".join(f"{called_regressed(suite, *shape, trials, drop):.0f}%" for suite in ("steady", "mixed"))
            for drop in (10, 20)
        ]
        held = min(coverage(suite, *shape, trials) for suite in SUITES)
        print(f"| {shape[0]} × {shape[1]} | {alarms:.1f}% | {' | '.join(caught)} | {held:.1f}% |", flush=True)


def seconds(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def speed(slots=10_000):
    """One slot a scenario, which is the slowest shape."""
    check = [{"id": "e", "check": {"matches": "."}}]
    scenarios = [{"id": f"s{n}", "prompt": f"Question {n}", "evaluations": check} for n in range(slots)]
    with provider() as env, fresh_jurat(**env) as jurat, jurat.up() as server:
        jurat.json("apply", jurat.write(project(scenarios, concurrency=64)))
        key = {"Authorization": f"Bearer {server['JURAT_API_KEY']}"}
        with httpx.Client(base_url=f"{server['JURAT_URL']}/v1/executions/", headers=key, timeout=90) as http:
            base, new = (jurat.json("executions", "launch", "exp")["id"] for _ in range(2))
            for execution in (base, new):
                while http.get(execution, params={"wait": 60}).json()["status"] == "running":
                    pass

            def by_api():
                assert http.get(f"{base}/comparison", params={"new": new}).json()["agents"][0]["scenarios"] == slots

            for door, work in (("API", by_api), ("command", lambda: jurat.json("executions", "compare", base, new))):
                times = [seconds(work) for _ in range(5)]
                print(f"{door}: first {times[0]:.2f} s, median {median(times):.2f} s", flush=True)


def main():
    simulate()
    speed()
