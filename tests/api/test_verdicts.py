"""Standing verdicts."""

import asyncio

import pytest
from pydantic import ValidationError

from jurat_domain import staleness
from jurat_domain.events import VerdictStood
from jurat_domain.experiment import Experiment
from tests.support.projects import BOT, cases, checked, project
from tests.support.waiting import eventually

FAILING = checked({"matches": "never said"})


def naming(scenarios, selectors):
    return {"agents": [BOT], "experiments": [{"id": "exp", "agents": selectors, "scenarios": scenarios}]}


async def standing(cluster, experiment="exp", **query):
    return [verdict async for verdict in cluster.client.verdicts(experiment, **query)]


async def reasons(cluster, **query):
    (verdict,) = await standing(cluster, **query)
    assert verdict.stale == bool(verdict.stale_reasons)
    return verdict.stale_reasons


async def test_each_change_gives_its_own_reason_and_undoing_it_takes_that_away(cluster, monkeypatch):
    await cluster.run(project(cases(1)))
    for changed, expected in (
        (project(cases(1, name="New"), BOT | {"name": "New"}, name="New", max_age="7d"), []),
        (project(cases(1), BOT | {"revision": "2"}), ["agent_changed"]),
        (project(cases(2)), ["experiment_changed"]),
        (project(cases(1), judge={"model": "openai/other"}), ["judge_changed"]),
        (project(cases(1), max_age=0.001), ["expired"]),
        (project(cases(1), judge=None), []),
    ):
        await cluster.apply(changed)
        assert await reasons(cluster) == expected
    assert await reasons(cluster, default_judge="openai/judge") == []
    assert await reasons(cluster, default_judge="openai/other") == ["judge_changed"]
    monkeypatch.setattr(staleness, "PROMPT_VERSION", 0)
    assert await reasons(cluster) == ["judge_changed"]


async def test_the_newest_whole_run_stands_and_a_deletion_falls_back(cluster):
    client, whole = cluster.client, project(cases(2))
    old, _ = await cluster.run(whole)
    new, _ = await cluster.run(whole)
    await cluster.run(whole, scenarios=["case-0"])
    of_old = await cluster.wait((await client.rejudge(old.id)).id)
    assert (await standing(cluster))[0].execution == new.id
    of_new = await cluster.wait((await client.rejudge(new.id)).id)

    async def announced():
        stood = [event.execution for event in await cluster.events(VerdictStood)]
        return of_new.id in stood and stood

    assert await eventually(announced) == [old.id, new.id, of_new.id]
    for execution in (of_new, new, of_old, old):
        assert [(v.execution, v.ran_at) for v in await standing(cluster)] == [(execution.id, execution.ran_at)]
        await client.delete(execution.id)
    assert [(v.verdict, v.execution) for v in await standing(cluster)] == [(None, None)]


async def test_the_list_has_each_selector_of_each_experiment_once(cluster):
    both = naming(checked(), ["bot", "bot@latest", "bot@prod"])
    both["experiments"].append(both["experiments"][0] | {"id": "other", "agents": ["bot"]})
    await cluster.run(both, experiments=["exp"], agents=["bot@1"])
    listed, query = [], {"limit": 1}
    while query.get("cursor", True):
        page = (await cluster.http.get("/verdicts", params=query)).json()
        listed += [(v["experiment"], v["agent"], v["verdict"]) for v in page["data"]]
        query["cursor"] = page["next_cursor"]
    assert listed == [("exp", "bot@latest", None), ("exp", "bot@prod", None), ("other", "bot", None)]
    asked = await standing(cluster, None, agent="bot@1", default_judge="openai/other")
    assert [(v.experiment, v.verdict, v.stale) for v in asked] == [("exp", "pass", False)]
    for unknown in ({"experiment": "nope"}, {"agent": "nope"}):
        assert (await cluster.http.get("/verdicts", params=unknown)).status_code == 404


async def test_read_models_that_lag_give_no_answer(cluster, monkeypatch):
    monkeypatch.setattr("jurat_api.backend.CATCH_UP", 0.1)
    monkeypatch.setattr("jurat_api.backend.READ_OWN_WRITES", 0.01)
    await cluster.run(project(checked()))
    await cluster.stop("projector")
    await cluster.launch(project(FAILING))
    assert (await cluster.http.get("/verdicts")).status_code == 503


async def test_the_command_passes_only_what_is_fresh_and_passed(cluster, remote):
    async def gate(code, *arguments):
        shown = await asyncio.to_thread(remote.json, "verdicts", "show", "exp", *arguments, code=code)
        return [(v["agent"], v["verdict"], v["stale"]) for v in shown["data"]]

    await cluster.run(project(checked()))
    assert await gate(0) == [("bot", "pass", False)]
    assert await gate(3, "--agent", "bot@prod") == [("bot@prod", None, False)]
    await cluster.apply(project(FAILING))
    assert await gate(3) == [("bot", "pass", True)]
    await cluster.run(naming(FAILING, ["bot", "bot@prod"]), agents=["bot"])
    assert await gate(1) == [("bot", "fail", False), ("bot@prod", None, False)]


@pytest.mark.parametrize(("written", "seconds"), [(90, 90), ("90", 90), ("1.5h", 5400), ("7d", 604_800)])
def test_an_age_is_seconds_or_has_a_unit(written, seconds):
    assert Experiment(id="e", scenarios=cases(1), max_age=written).max_age == seconds


@pytest.mark.parametrize("written", [0, "0d", "-1h", "1M", "soon", True, "9" * 400])
def test_a_bad_age_is_refused(written):
    with pytest.raises(ValidationError, match="max_age"):
        Experiment(id="e", scenarios=cases(1), max_age=written)
