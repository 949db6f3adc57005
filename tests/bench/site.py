"""What the pages are timed on. Of each large execution a few runs are real, and SQL copies one to the other slots."""

import asyncio
import os
from typing import NamedTuple

from jurat_bus.log import now
from jurat_domain.events import ExecutionFinished
from jurat_domain.figures import AgentFigures
from jurat_domain.scoring import Counts
from jurat_views.database import open_database
from tests.support.projects import BOT, checked, project, said, script, used_tool

WORKERS = ("scheduler", "runner", "judge", "verdict")

WRITE_SLOTS = """
insert into runs select slots.* from executions, unwritten_slots(sequence, 0, 999999, null, null, null) as slots
where id = $1
"""

# One slot in ten fails.
FILL = """
with model as (
    select position as first, document::jsonb as run from runs where execution = $1 order by position limit 1
),
filled as (
    update runs set status = 'completed', verdict = case when position % 10 = $2 then 'fail' else 'pass' end,
        document = (
            case when position % 10 = $2
                then jsonb_set(run, '{evaluation_results,0,outcome}', '"failed"') || '{"verdict": "fail", "score": 0}'
                else run end
            || jsonb_build_object('run_id', $1 || '-' || position - first)
            || jsonb_build_object('scenario', scenario, 'repetition', repetition)
        )::json
    from model where execution = $1 returning position, experiment, scenario, verdict, project
),
marked as (
    insert into outcomes
    select position, case verdict when 'fail' then '["fail",null,["e0"]]' else '["pass",null,[]]' end, 0.1, null
    from filled on conflict (position) do update set mark = excluded.mark
)
insert into results (position, experiment, scenario, evaluation, failed, split, project)
select position * 1000, experiment, scenario, 'e0', true, false, project from filled where verdict = 'fail'
"""


class Size(NamedTuple):
    scenarios: int
    repetitions: int
    steps: int
    """Tool calls in the long record, each with a result of 4 kB."""
    listed: int
    """Other experiments, their executions, and agents, schedules, keys, webhooks and rejected events."""

    @property
    def slots(self):
        return self.scenarios * self.repetitions


async def furnish(cluster, size):
    """Returns the ids that addresses need."""
    await cluster.start("api", "projector", "importer")
    scenarios = [checked(id=f"s-{n}", prompt=f"Refund order {n}.")[0] for n in range(size.scenarios)]
    await cluster.apply(project(scenarios, script("print(1)"), repetitions=size.repetitions, concurrency=1))
    async with open_database(os.environ["JURAT_POSTGRES_URL"], 1) as database, database.connection() as connection:
        base, new = [await filled_execution(cluster, connection, size.slots, failing) for failing in (9, 4)]
        await connection.execute("analyze")

    await cluster.start(*WORKERS)
    steps = f"{used_tool('read', '{}', 'a line of the file. ' * 200)!r} * {size.steps} + {said('Done')!r}"
    agent = script(f"import json; print(json.dumps({steps}))", "long")
    long = await cluster.run_one(project(checked({"contains": "absent"}), agent, id="long"))
    hook = await fill_lists(cluster, size.listed)
    await cluster.stop(*WORKERS)
    last, middle = scenarios[-1]["id"], size.slots // 2
    return {"base": base, "new": new, "long": long.run_id, "last": last, "middle": middle, "hook": hook}


async def filled_execution(cluster, connection, slots, failing):
    id = (await cluster.http.post("/executions", json={"experiment": "exp"})).json()["id"]
    await cluster.start(*WORKERS)
    while (await cluster.http.get(f"/runs/{id}-0")).json().get("verdict") is None:
        await asyncio.sleep(0.05)
    await cluster.stop(*WORKERS)
    counts = Counts(total=slots, passed=slots * 9 // 10, failed=slots // 10)
    figures = {"verdict": "partial", "pass_rate": 90, "counts": counts}
    agent = AgentFigures(id="script", version=1, selector="script", interval=(89, 91), pass_k=0, **figures)
    identity = {"execution": id, "experiment": "exp", "at": now(), "launched_at": now(), "all_scenarios": True}
    await cluster.log.append(ExecutionFinished(status="finished", agents=[agent], **identity, **figures))
    await cluster.client.catch_up()
    await connection.execute(WRITE_SLOTS, id)
    await connection.execute(FILL, id, failing)
    return id


async def fill_lists(cluster, count):
    """No notifier runs, so the webhooks send nothing."""
    bot = BOT | {"system": "You refund within 30 days."}
    many = {
        "agents": [bot, *(bot | {"id": f"bot-{n}"} for n in range(count))],
        "experiments": [{"id": f"more-{n}", "agents": [f"bot-{n}"], "scenarios": checked()} for n in range(count)],
        "schedules": [{"id": f"every-{n}", "cron": "0 3 1 6 *", "experiments": [f"more-{n}"]} for n in range(count)],
    }
    await cluster.apply(many)

    async def add(n):
        await cluster.client.create_key(f"person-{n}", "viewer")
        await cluster.http.post("/events", json={"specversion": "1.0", "type": "unknown", "source": "ci", "id": str(n)})
        await cluster.wait((await cluster.http.post("/executions", json={"experiment": f"more-{n}"})).json()["id"])
        return (await cluster.http.post("/webhooks", json={"url": f"https://hooks.invalid/{n}"})).json()["id"]

    return (await asyncio.gather(*map(add, range(count))))[0]
