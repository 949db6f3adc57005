"""False alarms, drops that are caught, and the time to compare two executions of up to 100,000 slots."""

import asyncio
import time
from statistics import median

import httpx

from tests.bench.measure import fresh_jurat
from tests.bench.reads import run_sql
from tests.support.projects import checked, project
from tests.support.simulation import SUITES, coverage, simulate

NAMED = ("steady", "coin", "mixed")
SHAPES = [(1, 10), (3, 10), (10, 1), (10, 5), (40, 1), (40, 3), (40, 10), (100, 1), (100, 3), (400, 1)]

# One run in twenty fails, at random, by one of five evaluations.
FILL = """
delete from outcomes where position / 1000000 = (select sequence from executions where id = '{id}');
insert into outcomes
select sequence * 1000000 + slot,
    case when random() < 0.05 then format('["fail",null,["e%s"]]', floor(random() * 5)) else '["pass",null,[]]' end,
    random(), random()
from executions, generate_series(0, {slots} - 1) as slot where id = '{id}';
analyze outcomes
"""


def one_repetition(trials=2000):
    sizes = (5, 40, 400)

    def row(name, figure):
        print(f"| {name} | {' | '.join(map(figure, sizes))} |", flush=True)

    print("| Scenarios | 5 | 40 | 400 |")
    unchanged = {(suite, size): simulate(suite, size, 1, trials) for suite in SUITES for size in sizes}
    for suite in SUITES:
        row(f"False alarms, {suite}", lambda size, suite=suite: f"{unchanged[suite, size].regressed:.1f}%")
    for suite in NAMED:
        row(f"Extra runs, {suite}", lambda n, suite=suite: f"{100 * unchanged[suite, n].confirming_runs / n:.1f}%")
    for suite in NAMED:
        broken = {size: simulate(suite, size, 1, trials // 4, falls_to=0) for size in sizes}
        row(
            f"Break caught, {suite}", lambda n, of=broken: f"{of[n].regressed:.0f}% in {of[n].confirming_runs:.0f} runs"
        )
    for repetitions in (1, 5):
        rarely = {size: simulate("steady", size, repetitions, trials // 4, falls_to=0.1) for size in sizes}
        row(f"Fall to 10% caught, steady, {repetitions} repetitions", lambda n, of=rarely: f"{of[n].regressed:.0f}%")


def other_shapes(trials=2000):
    print("| Scenarios × repetitions | False alarms | 10 points caught | 20 points caught | Coverage |")
    for shape in SHAPES:
        alarms = max(simulate(suite, *shape, trials).regressed for suite in SUITES)
        caught = [
            " / ".join(f"{simulate(suite, *shape, trials // 4, drop).regressed:.0f}%" for suite in ("steady", "mixed"))
            for drop in (10, 20)
        ]
        held = min(coverage(suite, *shape, trials) for suite in SUITES)
        print(f"| {shape[0]} × {shape[1]} | {alarms:.1f}% | {' | '.join(caught)} | {held:.1f}% |", flush=True)


def speed(jurat, http, scenarios, repetitions):
    """The executions are launched and cancelled. SQL then writes what the projector would of their runs."""
    listed = [checked(id=f"s{n}", prompt=f"Question {n}")[0] for n in range(scenarios)]
    far = {"id": "far", "kind": "external"}
    jurat.json("apply", jurat.write(project(listed, far, repetitions=repetitions, concurrency=1)))
    ids = [http.post("executions", json={"experiment": "exp"}).json()["id"] for _ in range(2)]
    for id in ids:
        http.post(f"executions/{id}/cancel")
        assert http.get(f"executions/{id}", params={"wait": 60}).json()["status"] == "cancelled"
        asyncio.run(run_sql(jurat.home, FILL.format(id=id, slots=scenarios * repetitions)))

    shape = f"{scenarios:,} scenarios × {repetitions}"
    times, (base, new) = [], ids
    for named in ({}, {"base_agent": "far"}, {"new_agent": "far"}):  # None is answered from the one before.
        began = time.monotonic()
        answer = http.get(f"executions/{base}/comparison", params={"new": new} | named)
        times.append(time.monotonic() - began)
        (agent,) = answer.json()["agents"]
        assert agent["scenarios"] == scenarios
    print(f"{shape}, API: {median(times):.3f} s the first time, with {len(agent['flips']):,} flips", flush=True)
    began = time.monotonic()
    assert jurat("executions", "compare", new, base).returncode in (0, 1, 3)
    print(f"{shape}, command: {time.monotonic() - began:.2f} s", flush=True)


def main():
    one_repetition()
    other_shapes()
    with fresh_jurat() as jurat, jurat.up() as stack:
        key = {"Authorization": f"Bearer {stack['JURAT_API_KEY']}"}
        with httpx.Client(base_url=f"{stack['JURAT_URL']}/v1", headers=key, timeout=90) as http:
            for shape in ((200, 5), (10_000, 1), (20_000, 5)):
                speed(jurat, http, *shape)
