import pytest
from pydantic import ValidationError

from jurat_bus.queues import TRIGGERS
from jurat_domain.events import ExecutionLaunched
from jurat_domain.experiment import Experiment
from jurat_scheduler import triggers
from tests.support.projects import BOT, cases, checked, project
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(triggers, "SETTLE", 0)


def at(revision, *watched, **agent):
    return project(checked(), BOT | {"revision": str(revision), **agent}, triggers=list(watched))


async def launched(cluster):
    """Who launched what, once every move is handled."""
    stream = cluster.log.stream

    async def drained():
        info = await stream.api(f"CONSUMER.INFO.{stream.name}.{TRIGGERS.name}", {})
        return not info["num_pending"] and not info["num_ack_pending"]

    await eventually(drained)
    launches = await cluster.events(ExecutionLaunched)
    return sorted((a.version, a.selector, e.launched_by == "trigger") for e in launches for a in e.plan.agents)


async def test_each_move_launches_its_own_version_once_however_often_it_is_delivered(cluster):
    await cluster.stop("scheduler")
    await cluster.apply(at(1))
    await cluster.client.label("bot@1", "prod")
    for revision in (2, 3):
        await cluster.apply(at(revision, "bot@prod"))
        await cluster.client.label("bot", "prod")
    await cluster.client.label("bot@1", "canary")
    for _ in range(2):
        await cluster.start("scheduler", "scheduler", "scheduler")
        assert await launched(cluster) == [(2, "bot@2", True), (3, "bot@prod", True)]
        for launch in await cluster.events(ExecutionLaunched):
            await cluster.wait(launch.execution)
        await cluster.stop("scheduler")
        await cluster.log.stream.api(f"CONSUMER.DELETE.{cluster.log.stream.name}.{TRIGGERS.name}", {})
    (verdict,) = [v async for v in cluster.client.verdicts("exp", agent="bot@prod")]
    assert (verdict.verdict, verdict.agent_version, verdict.stale) == ("pass", 3, False)


async def test_a_rename_is_no_move_and_a_rollback_is_one(cluster):
    await cluster.apply(at(1, "bot"))
    await cluster.apply(at(1, "bot", name="Renamed"))
    assert await launched(cluster) == []
    await cluster.apply(at(2, "bot@prod"))
    await launched(cluster)
    for version in (1, 2, 1):
        await cluster.client.label(f"bot@{version}", "prod")
        moves = await launched(cluster)
    assert [version for version, selector, _ in moves if selector == "bot@prod"] == [1, 1, 2]


async def test_a_launch_that_comes_with_the_move_is_not_repeated(cluster, monkeypatch):
    monkeypatch.setattr(triggers, "SETTLE", 1)
    await cluster.apply(at(1, "bot"))
    await cluster.run(at(2, "bot"))
    assert await launched(cluster) == [(2, "bot", False)]


async def test_a_refused_launch_is_listed_and_holds_up_no_other(cluster):
    both = at(1, "bot@prod")
    both["experiments"].insert(0, {"id": "unjudged", "triggers": ["bot@prod"], "scenarios": cases(1)})
    await cluster.apply(both)
    await cluster.client.label("bot", "prod")
    assert await launched(cluster) == [(1, "bot@prod", True)]
    await cluster.client.catch_up()
    (rejection,) = [each async for each in cluster.client.rejections()]
    assert (rejection.sender, rejection.source, rejection.id) == ("trigger", "unjudged", "bot@prod")
    assert "no judge model" in rejection.cause


def test_a_trigger_that_cannot_move_is_refused():
    with pytest.raises(ValidationError, match="never moves"):
        Experiment(id="e", scenarios=cases(1), triggers=["bot@3"])
