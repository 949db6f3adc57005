"""100,000 traces become judged runs: the services' memory, the time of pages and verdicts, and tests beside a flood."""

import os
import threading
import time
from collections import Counter
from statistics import median

import httpx

from jurat_formats.otlp.wire import JSON, PROTOBUF, decode_request
from tests.bench.measure import fresh_jurat, timed
from tests.support.projects import checked, project
from tests.support.traces import chat, export, monitored, root, tool

TRACES, BATCH = int(os.environ.get("TRACES", "100000")), 125
TESTS = 2000


def batch_of(first):
    """Traces of four spans, of which one in ten fails."""
    spans = []
    for trace in range(first, first + BATCH):
        answer = "Use SAVE90." if trace % 10 == 0 else f"Order {trace} has shipped. " * 8
        spans += [tool(trace, "find_order", 3), tool(trace, "find_parcel", 5), chat(trace, answer), root(trace)]
    return httpx.Request("POST", "/", json=export(spans, version=str(first * 3 // TRACES))).content


def send(api, body, statuses):
    while True:
        answer = api.post("/v1/traces", content=body, headers={"Content-Type": PROTOBUF})
        statuses[answer.status_code] += 1
        if answer.status_code == 200:
            return
        time.sleep(int(answer.headers["Retry-After"]))


def judged(api):
    [verdict] = api.get("/v1/verdicts", params={"experiment": "production"}).json()["data"]
    return sum(version["counts"]["total"] for version in verdict["pool"]["versions"])


def megabytes(jurat):
    """Proportional set sizes, so that Postgres's shared memory counts once."""
    used = Counter()
    for process in jurat.processes():
        name = next((name for name in ("nats", "postgres") if name in process.name()), "services")
        used[name] += process.memory_full_info().pss >> 20
    return ", ".join(f"{name} {size} MB" for name, size in sorted(used.items())) + f"; {used.total()} MB in all"


def milliseconds(api, path):
    times = []
    for _ in range(7):
        began = time.monotonic()
        api.get(path).raise_for_status()
        times.append(time.monotonic() - began)
    return median(times) * 1000


def fill(jurat, api, bodies):
    statuses, began = Counter(), time.monotonic()
    for quarter in range(1, 5):
        for body in bodies[(quarter - 1) * len(bodies) // 4 : quarter * len(bodies) // 4]:
            send(api, body, statuses)
        while judged(api) < quarter * len(bodies) // 4 * BATCH:
            time.sleep(1)
        print(f"{judged(api):,} runs after {time.monotonic() - began:.0f} s: {megabytes(jurat)}", flush=True)
    print(f"Answers: {dict(statuses)}")


def beside_a_flood(jurat, api, bodies):
    alone = median(timed(jurat, "run") for _ in range(3))
    statuses, flooding = Counter(), True

    def flood():
        for body in bodies:
            if flooding:
                send(api, body, statuses)

    sender = threading.Thread(target=flood)
    sender.start()
    time.sleep(7)
    beside = median(timed(jurat, "run") for _ in range(3))
    flooding = False
    sender.join()
    print(f"{TESTS:,} tests alone: {alone:.1f} s; beside a flood of traces: {beside:.1f} s. Answers: {dict(statuses)}")


def main():
    more = 60_000
    bodies = [decode_request(batch_of(n), JSON, False).SerializeToString() for n in range(1, TRACES + more, BATCH)]
    with fresh_jurat() as jurat, jurat.up() as env:
        (jurat.folder / "bot.py").write_text("def answer(prompt): return prompt")
        watching = monitored(monitor={"settle": 6}, passing_rate=85)
        tests = project(checked(), {"id": "bot", "kind": "python", "function": "bot:answer"}, repetitions=TESTS)
        jurat.write({name: tests[name] + watching[name] for name in tests}, "jurat.yaml")
        jurat.json("apply")
        key = {"Authorization": f"Bearer {env['JURAT_API_KEY']}"}
        with httpx.Client(base_url=env["JURAT_URL"], headers=key, timeout=60) as api:
            fill(jurat, api, bodies[: TRACES // BATCH])
            api.post("/sign-in", data={"key": env["JURAT_API_KEY"]}, headers={"Origin": env["JURAT_URL"]})
            paths = ("/v1/verdicts?experiment=production", "/", "/experiments/production", "/executions")
            for path in (*paths, "/v1/runs?experiment=production&tag=user:nobody"):
                print(f"{path}: {milliseconds(api, path):.0f} ms", flush=True)
            print(
                f"jurat verdicts show: {median(timed(jurat, 'verdicts', 'show', 'production') for _ in range(5)):.2f} s"
            )
            beside_a_flood(jurat, api, bodies[TRACES // BATCH :])
