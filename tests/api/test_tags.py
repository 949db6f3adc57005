"""Selecting scenarios by tag, and results by tag."""

import pytest

from jurat_domain.refusals import Refusal
from jurat_domain.schedules import Schedule
from tests.support.projects import project, tagged

ODD = "<b>'\"),{x}\\|`%_ [red]"


def shop(**more):
    return project(tagged(late=["returns", ODD], early=["returns"], vat=["Billing"], hello=[]), **more)


async def scenarios_of(cluster, execution, **filters):
    return [slot.scenario async for slot in cluster.client.slots(execution, **filters)]


async def test_tags_select_scenarios_in_every_way_of_launching(cluster):
    client = cluster.client
    full, slots = await cluster.run(shop())
    assert [slot.tags for slot in slots] == [["returns", ODD], ["returns"], ["Billing"], []]
    assert await scenarios_of(cluster, full.id, tag="returns") == ["late", "early"]
    assert [run.scenario async for run in client.runs(tag=ODD)] == ["late"]

    either = await cluster.wait((await client.launch("exp", tags=[ODD, "Billing"])).id)
    assert await scenarios_of(cluster, either.id) == ["late", "vat"]
    assert [verdict.execution async for verdict in client.verdicts("exp")] == [full.id]
    both = await client.launch("exp", tags=["returns"], scenarios=["early", "vat"])
    assert await scenarios_of(cluster, both.id) == ["early"]
    receipt = await client.request_execution("exp", tags=["Billing"])
    await client.save_schedule(Schedule(id="nightly", cron="0 3 * * *", experiments=["exp"], tags=["Billing"]))
    firing = await client.run_schedule("nightly")
    await client.catch_up()
    assert await scenarios_of(cluster, receipt.execution) == ["vat"]
    assert await scenarios_of(cluster, firing.executions["exp"]) == ["vat"]

    for options, message in [
        ({"tags": ["returns", "retruns"]}, "no scenario of 'exp' has the tag 'retruns'; did you mean 'returns'"),
        ({"tags": ["BILLING"]}, "did you mean 'Billing'"),
        ({"tags": ["smoke"]}, "the tags are .*'Billing', 'returns'"),
        ({"tags": ["returns"], "scenarios": ["vat"]}, "none of the scenarios 'vat' has any of the tags 'returns'"),
    ]:
        with pytest.raises(Refusal, match=message):
            await client.launch("exp", **options)
        with pytest.raises(Refusal, match=message):
            await cluster.launch(shop(), **options)
    with pytest.raises(Refusal, match="tags: no scenario of 'exp' has the tag 'smoke'"):
        await client.save_schedule(Schedule(id="other", cron="0 3 * * *", experiments=["exp"], tags=["smoke"]))


async def test_slots_that_never_ran_have_their_tags(idle):
    await idle.start("api", "projector")
    scenarios = tagged(**{f"s{n}": ["rare"] if n % 60 == 59 else ["usual"] for n in range(130)})
    execution = await idle.launch(project(scenarios), repetitions=2)
    slots = [(slot.scenario, slot.tags) async for slot in idle.client.slots(execution, tag="rare", limit=1)]
    assert slots == [("s59", ["rare"])] * 2 + [("s119", ["rare"])] * 2
    assert (await idle.client.run(f"{execution}-259")).tags == ["usual"]
