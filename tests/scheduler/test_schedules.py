from asyncio import to_thread
from datetime import UTC, datetime, timedelta

import pytest

from jurat_bus.log import now
from jurat_client import AsyncClient
from jurat_commands import firings, schedules
from jurat_domain.events import ExecutionLaunched, ScheduleFired, ScheduleSaved
from jurat_domain.refusals import Conflict, Forbidden, NotFound, Refusal
from jurat_domain.schedules import Schedule, ScheduleRequest
from tests.support.projects import cases, checked, project
from tests.support.waiting import eventually

YEARLY = {"id": "yearly", "cron": "0 0 1 1 *", "experiments": ["exp"]}
NEW_YEAR = datetime(now().year, 1, 1, tzinfo=UTC)


def scheduled(**more):
    whole = project(checked())
    whole["experiments"].append(whole["experiments"][0] | {"id": "other"})
    return whole | {"schedules": [YEARLY | more]}


async def miss_three_years(cluster, id="yearly"):
    known, sequence = await schedules.current(cluster.log, id)
    aged = known.changed(since=NEW_YEAR - timedelta(days=1000))
    assert await cluster.log.append(ScheduleSaved(at=now(), schedule=aged), sequence)


async def history(cluster, count, id="yearly"):
    async def enough():
        found = [firing async for firing in cluster.client.firings(id)]
        return found if len(found) >= count else None

    return await eventually(enough)


async def launches(cluster, count):
    async def enough():
        found = await cluster.events(ExecutionLaunched)
        return found if len(found) >= count else None

    return await eventually(enough)


async def test_three_schedulers_fire_the_latest_missed_instant_once_and_a_restart_not_again(idle):
    await idle.start("api", "projector", "runner", "judge", "verdict")
    whole = scheduled(experiments=["exp", "other"])
    await idle.apply(whole | {"schedules": [*whole["schedules"], YEARLY | {"id": "witness"}]})
    await miss_three_years(idle)
    await idle.start("scheduler", "scheduler", "scheduler")
    for launch in await launches(idle, 2):
        assert (await idle.wait(launch.execution)).verdict == "pass"
    await idle.stop("scheduler")
    await miss_three_years(idle, "witness")
    await idle.start("scheduler")
    await history(idle, 1, "witness")
    assert len(await launches(idle, 3)) == 3
    assert [(e.schedule.id, e.firing.instant) for e in await idle.events(ScheduleFired)] == [
        ("yearly", NEW_YEAR),
        ("witness", NEW_YEAR),
    ]
    shown = await idle.client.schedule("yearly")
    assert (shown.last_firing.instant, shown.next_firing.year) == (NEW_YEAR, NEW_YEAR.year + 1)


async def test_a_crash_between_a_firing_and_its_launches_loses_none(idle):
    await idle.start("api", "projector")
    await idle.apply(scheduled(experiments=["exp", "other"]))
    known, sequence = await schedules.current(idle.log, "yearly")
    await idle.log.append(fired := await firings.next_firing(idle.log, known, NEW_YEAR), sequence)
    await idle.start("scheduler", "scheduler")
    assert {e.plan.experiment.id: e.execution for e in await launches(idle, 2)} == fired.firing.executions


async def test_nothing_fires_while_the_previous_execution_runs(idle):
    await idle.start("api", "projector", "scheduler")
    await idle.apply(scheduled())
    execution = (await idle.client.run_schedule("yearly")).executions["exp"]
    await miss_three_years(idle)
    skipped, first = await history(idle, 2)
    assert (skipped.outcome, first.manual) == ("skipped", True)
    assert execution in skipped.reason
    await idle.start("runner", "judge", "verdict")
    await idle.wait(execution)
    assert (await idle.client.run_schedule("yearly")).outcome == "launched"


async def test_applying_keeps_a_pause_and_resuming_makes_up_for_nothing(cluster):
    await cluster.apply(scheduled())
    await cluster.client.pause_schedule("yearly")
    assert (await cluster.apply(scheduled(name="Renamed"))).schedules[0].status == "paused"
    await miss_three_years(cluster)
    resumed = await cluster.client.resume_schedule("yearly")
    assert (resumed.status, resumed.due(now()), resumed.last_firing) == ("active", None, None)


@pytest.mark.parametrize("cause", ["was revoked", "is now a viewer"])
async def test_a_schedule_stops_with_its_key_until_it_is_saved_under_a_good_one(cluster, cause):
    await cluster.apply(project(checked()))
    key = await cluster.client.create_key("ci", "editor")
    async with AsyncClient(cluster.url, key.key) as editor:
        await editor.save_schedule(Schedule(**YEARLY))
    await cluster.wait((await cluster.client.run_schedule("yearly")).executions["exp"])
    await (cluster.client.revoke_key(key.id) if "revoked" in cause else cluster.client.set_key_role(key.id, "viewer"))
    (shown,) = [schedule async for schedule in cluster.client.schedules()]
    assert (shown.status, shown.next_firing) == ("stopped", None)
    assert f"the key 'ci' {cause}" in shown.reason
    await miss_three_years(cluster)
    refused, _ = await history(cluster, 2)
    assert (refused.outcome, refused.reason) == ("refused", shown.reason)
    with pytest.raises(Conflict, match=cause):
        await cluster.client.resume_schedule("yearly")
    assert (await cluster.client.save_schedule(Schedule(**YEARLY))).status == "active"
    await cluster.client.run_schedule("yearly")
    assert [e.launched_by for e in await cluster.events(ExecutionLaunched)] == ["ci", "operator"]


async def test_a_stopped_schedule_records_one_refusal_and_fires_again_once_its_key_may(cluster, monkeypatch):
    await cluster.apply(project(checked()))
    key = await cluster.client.create_key("ci", "editor")
    async with AsyncClient(cluster.url, key.key) as editor:
        await editor.save_schedule(Schedule(**YEARLY))
    await cluster.client.set_key_role(key.id, "viewer")
    await miss_three_years(cluster)
    await history(cluster, 1)

    clock, looks, key_fault = [now()], [], schedules.key_fault

    async def counted(log, key_id):
        looks.append(await key_fault(log, key_id))
        return looks[-1]

    await cluster.stop("scheduler")
    monkeypatch.setattr("jurat_scheduler.schedules._MAX_SLEEP_SECONDS", 0.02)
    monkeypatch.setattr("jurat_scheduler.schedules.now", lambda: clock[0])
    monkeypatch.setattr(schedules, "key_fault", counted)
    await cluster.start("scheduler")
    clock[0] = NEW_YEAR.replace(year=NEW_YEAR.year + 1)
    await eventually(lambda: to_thread(len, looks))

    await cluster.client.set_key_role(key.id, "editor")
    shown = await cluster.client.schedule("yearly")
    assert (shown.status, shown.reason, shown.key_name, bool(shown.next_firing)) == ("active", None, "ci", True)
    clock[0] = NEW_YEAR.replace(year=NEW_YEAR.year + 2)
    fired = [(firing.instant, firing.outcome) for firing in await history(cluster, 2)]
    assert fired == [(clock[0], "launched"), (NEW_YEAR, "refused")]
    assert [launch.launched_by for launch in await launches(cluster, 1)] == ["ci"]


async def test_a_schedule_that_takes_a_deleted_ones_id_is_new(idle):
    await idle.start("api", "projector")
    await idle.apply(scheduled())
    await idle.client.run_schedule("yearly")
    await idle.client.delete_schedule("yearly")
    new = await idle.client.save_schedule(Schedule(**YEARLY))
    assert (new.last_firing, [firing async for firing in idle.client.firings("yearly")]) == (None, [])
    firing = await idle.client.run_schedule("yearly")
    assert (firing.outcome, await history(idle, 1)) == ("launched", [firing])


async def test_a_viewer_changes_neither_schedules_nor_its_own_role(cluster):
    await cluster.apply(scheduled())
    key = await cluster.client.create_key("eye", "viewer")
    async with AsyncClient(cluster.url, key.key) as eye:
        changes = [
            f("yearly") for f in (eye.pause_schedule, eye.resume_schedule, eye.run_schedule, eye.delete_schedule)
        ]
        for change in (*changes, eye.save_schedule(Schedule(**YEARLY)), eye.set_key_role(key.id, "admin")):
            with pytest.raises(Forbidden):
                await change


async def test_a_launch_without_a_judge_is_refused_and_a_saved_default_mends_it(cluster):
    await cluster.apply(project(cases(1), judge=None) | {"schedules": [YEARLY]})
    refused = await cluster.client.run_schedule("yearly")
    assert (refused.outcome, refused.executions) == ("refused", {})
    assert "no judge model" in refused.reason
    assert await history(cluster, 1) == [refused]
    await cluster.client.save_schedule(ScheduleRequest(**YEARLY, default_judge="openai/judge"))
    await cluster.client.run_schedule("yearly")
    assert [e.plan.judge.model for e in await cluster.events(ExecutionLaunched)] == ["openai/judge"]


async def test_a_schedule_of_an_unknown_experiment_saves_nothing(cluster):
    with pytest.raises(Refusal, match=r"schedules\[0\].experiments\[0\]: there is no experiment 'nope'"):
        await cluster.apply(scheduled(experiments=["nope"]))
    with pytest.raises(NotFound):
        await cluster.client.experiment("exp")


async def test_a_deleted_schedule_keeps_its_history(cluster, remote):
    await cluster.apply(scheduled())
    firing = await to_thread(remote.json, "schedules", "run", "yearly")
    await to_thread(remote.json, "schedules", "delete", "yearly")
    assert [schedule async for schedule in cluster.client.schedules()] == []
    assert await to_thread(remote.json, "schedules", "history", "yearly") == {"data": [firing]}
