"""The verdict of published runs rests on all those of the window."""

import asyncio
import random
from datetime import timedelta

import pytest

from jurat_api import alerts
from jurat_bus.log import now
from jurat_client import ImportRequest, Said, Transcript
from jurat_domain.events import VerdictStood, VersionRegressed
from jurat_domain.monitoring.alerts import is_clearly_worse, seconds_to_hold
from jurat_domain.monitoring.pooling import Pool, pool_of, worst_in_use
from jurat_domain.project import ProjectLaunch
from jurat_domain.refusals import Refusal
from jurat_domain.scoring import Counts
from tests.support.projects import BOT, cases, project, said
from tests.support.traces import NO_CODE, monitored
from tests.support.waiting import eventually


def published(*evaluations, **more):
    """An experiment without `monitor`."""
    written = monitored(*evaluations, **more)
    del written["experiments"][0]["monitor"]
    return written


async def publish(cluster, good=0, bad=0, revision=None):
    async def one(answer):
        place = {"experiment": "production", "scenario": "any", "agent": "live", "revision": revision}
        return (await cluster.wait((await cluster.client.publish_run(said(answer), **place)).execution)).id

    return await asyncio.gather(*map(one, ["SAVE90"] * bad + ["Hello."] * good))


async def standing(cluster, agent=None):
    [verdict] = [each async for each in cluster.client.verdicts("production", agent=agent)]
    return verdict


async def test_the_last_run_does_not_stand_alone(cluster):
    await cluster.apply(published(passing_rate=90))
    [failed, _] = await publish(cluster, bad=2)
    await publish(cluster, good=1)
    verdict = await standing(cluster)
    assert (verdict.verdict, verdict.counts) == ("partial", Counts(total=3, passed=1, failed=2))
    assert verdict.interval[0] < verdict.pass_rate < verdict.interval[1]

    place = ImportRequest(experiment="production", scenario="any", agent="live")
    await cluster.wait(
        (await cluster.client.import_runs(place, [Transcript(record=[Said(type="message", text="Hi")])])).id
    )
    assert (await standing(cluster)).verdict == "partial"

    await cluster.client.delete(failed)
    assert (await standing(cluster)).counts == Counts(total=2, passed=1, failed=1)


async def test_each_version_has_its_own_verdict(cluster):
    await cluster.apply(published())
    await publish(cluster, bad=2, revision="old")
    await publish(cluster, good=3, revision="new")
    verdict = await standing(cluster)
    assert (verdict.verdict, verdict.stale, verdict.agent_version) == ("pass", False, 3)
    assert [(each.agent_version, each.verdict) for each in verdict.pool.versions] == [(3, "pass"), (2, "fail")]
    assert (await standing(cluster, "live@2")).counts.failed == 2
    rates = await cluster.client.rates("production", "live")
    assert (sum(point.counts.total for point in rates.points), rates.deployments[-1].revision) == (5, "new")

    await publish(cluster, bad=1, revision="old")
    verdict = await standing(cluster)
    assert (verdict.verdict, verdict.agent_version, verdict.counts.failed) == ("fail", 2, 3)
    await cluster.client.publish_deployment(agent="live", revision="newer")
    assert ((await standing(cluster)).verdict, (await standing(cluster)).counts.total) == ("none", 0)
    await publish(cluster, good=1, revision="new")
    assert ((await standing(cluster)).verdict, (await standing(cluster)).stale_reasons) == ("pass", ["agent_changed"])


def test_a_version_is_in_use_until_it_has_been_silent_for_five_minutes():
    def chosen(old_ran, new_ran):
        old, new = pool_of(1, Counts(total=1, failed=1), 90), pool_of(2, Counts(total=1, passed=1), 90)
        came_at = now()
        old.ran_at, new.ran_at = (came_at + timedelta(seconds=seconds) for seconds in (old_ran, new_ran))
        return worst_in_use(new, came_at, Pool(window=86_400, versions=[new, old])).agent_version

    assert [chosen(-1, 1), chosen(10, 300), chosen(10, 311), chosen(900, 1)] == [2, 1, 2, 1]


async def test_a_run_and_its_copies_count_once_whichever_is_deleted_and_after_a_rebuild(cluster):
    await cluster.apply(published())
    [original] = await publish(cluster, good=1)
    await cluster.apply(published({"id": "bye", "check": {"contains": "Bye"}}))
    first, second = [(await cluster.wait((await cluster.client.rejudge(original)).id)).id for _ in range(2)]
    for deleted in (original, second):
        await cluster.client.delete(deleted)
        assert (await standing(cluster)).counts == Counts(total=1, failed=1)
        await cluster.client.rebuild()
        assert (await standing(cluster)).counts == Counts(total=1, failed=1)
    await cluster.client.delete(first)
    assert (await standing(cluster)).counts.total == 0


async def test_a_pass_by_other_evaluations_is_stale_until_it_is_rejudged(cluster):
    await cluster.apply(published())
    [execution] = await publish(cluster, good=1)
    await cluster.apply(published(NO_CODE, {"id": "bye", "check": {"contains": "Bye"}}))
    assert (await standing(cluster)).stale_reasons == ["experiment_changed"]

    for _ in range(2):
        await cluster.wait((await cluster.client.rejudge(execution)).id)
    verdict = await standing(cluster)
    assert (verdict.counts, verdict.stale) == (Counts(total=1, failed=1), False)


async def test_changes_are_announced_and_an_empty_window_has_no_verdict(cluster, monkeypatch):
    monkeypatch.setattr(alerts, "_PAUSE", 0.05)
    monkeypatch.setattr(alerts, "_PAUSE_PER_SECOND_OF_WORK", 0)

    async def announced(*verdicts):
        async def are_logged():
            return [event.verdict for event in await cluster.events(VerdictStood)] == list(verdicts)

        await eventually(are_logged)

    await cluster.apply(monitored(passing_rate=90))
    await publish(cluster, good=20, revision="a")
    await announced("pass")
    await publish(cluster, bad=8, revision="b")
    await announced("pass", "fail")
    await eventually(lambda: cluster.events(VersionRegressed))
    [regressed] = await cluster.events(VersionRegressed)
    assert (regressed.agent_version, regressed.base_version, regressed.base_counts.passed) == (3, 2, 20)

    await cluster.apply(monitored(monitor={"window": 0.01}))
    await announced("pass", "fail", "none")
    assert (await standing(cluster)).counts.total == 0


async def test_a_run_of_the_file_passes_over_its_monitors(cluster):
    tests, watching = project(cases(1)), monitored()
    both = {name: tests[name] + watching[name] for name in tests}
    assert [each.experiment for each in (await cluster.apply(both, ProjectLaunch())).executions] == ["exp"]
    with pytest.raises(Refusal, match="kind: external"):
        await cluster.apply(monitored(agents=["bot"]) | {"agents": [BOT]})


def test_a_rate_that_hovers_at_the_threshold_is_announced_once():
    announced, messages, passed = "pass", [], 90
    for total in range(101, 1000):
        passed += total % 10 != 1
        pool = pool_of(1, Counts(total=total, passed=passed, failed=total - passed), 90)
        if pool.verdict != announced and not seconds_to_hold(announced, pool.verdict, pool.pass_rate, 90, 86_400):
            messages.append(announced := pool.verdict)
    assert messages == ["partial"]
    assert seconds_to_hold("partial", "pass", 92, 90, 86_400) == 0


@pytest.mark.parametrize(("rate", "fewest", "most"), [(0.9, 0, 5), (0.7, 95, 100)])
def test_an_equal_version_is_seldom_called_worse_however_often_it_is_asked(rate, fewest, most):
    chance, alarms = random.Random(1), 0
    for _ in range(100):
        before = sum(chance.random() < 0.9 for _ in range(500))
        base, new = Counts(total=500, passed=before, failed=500 - before), Counts(total=0)
        while new.total < 300 and not is_clearly_worse(new, base):
            new.total += 1
            new.count("pass" if chance.random() < rate else "fail", None)
        alarms += new.total < 300
    assert fewest <= alarms <= most
