"""Selecting scenarios by tag, and results by tag."""

import pytest

from jurat_domain.refusals import Conflict, Refusal
from jurat_domain.schedules import Schedule
from jurat_formats import tag_tables
from tests.support.projects import BOT, project, script, tagged

ODD = "<b>'\"),{x}\\|`%_ [red]"


def shop(*agents, **more):
    return project(tagged(late=["returns", ODD], early=["returns"], vat=["Billing"], hello=[]), *agents, **more)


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
    with pytest.raises(Refusal, match="should be one line of text, and not empty"):
        await client.launch("exp", tags=[" "])
    with pytest.raises(Refusal, match="tags: no scenario of 'exp' has the tag 'smoke'"):
        await client.save_schedule(Schedule(id="other", cron="0 3 * * *", experiments=["exp"], tags=["smoke"]))


async def test_slots_that_never_ran_have_their_tags(idle):
    await idle.start("api", "projector")
    scenarios = tagged(**{f"s{n}": ["rare"] if n % 60 == 59 else ["usual"] for n in range(130)})
    execution = await idle.launch(project(scenarios), repetitions=2)
    slots = [(slot.scenario, slot.tags) async for slot in idle.client.slots(execution, tag="rare", limit=1)]
    assert slots == [("s59", ["rare"])] * 2 + [("s119", ["rare"])] * 2
    assert (await idle.client.run(f"{execution}-259")).tags == ["usual"]
    rare, usual = sorted((await idle.client.tags(execution)).tags, key=lambda result: result.tag)
    assert (rare.counts.total, usual.counts.total, usual.counts.decided) == (4, 256, 0)

    await idle.client.cancel(execution)
    await idle.start("scheduler", "verdict")
    await idle.wait(execution)
    breakdown = await idle.client.tags(execution, limit=1)
    assert ([(each.tag, each.counts.unjudged) for each in breakdown.tags], breakdown.more) == ([("usual", 256)], 1)
    assert (await idle.client.launch("exp", failed=True, tags=["rare"])).counts.total == 2


async def test_results_break_down_by_tag_and_agent(cluster, model):
    model.agent = lambda request: "bad" if request.text == "late" else "good"
    crashing = script("import sys; sys.exit(1)")
    execution, _ = await cluster.run(shop(BOT, crashing))
    found = [
        (each.tag, each.scenarios, each.pass_rate, [(a.passed, a.failed, a.agent_faults) for a in each.agents])
        for each in (await cluster.client.tags(execution.id)).tags
    ]
    assert found == [
        (ODD, 1, 0, [(0, 1, 0), (0, 0, 1)]),
        ("returns", 2, 25, [(1, 1, 0), (0, 0, 2)]),
        ("Billing", 1, 50, [(1, 0, 0), (0, 0, 1)]),
        (None, 1, 50, [(1, 0, 0), (0, 0, 1)]),
    ]
    table = tag_tables.results(execution, await cluster.client.tags(execution.id))
    assert (table.agents, table.rows[1].cells) == (["bot@1", "script@1"], ["50% (1/2)", "0% (0/2, 2 agent faults)"])
    (pair,) = (await cluster.client.compare(execution.id)).agents
    changes = [(each.tag, each.base_pass_rate, each.new_pass_rate) for each in pair.tags]
    assert changes == [("Billing", 100, 0), ("returns", 50, 0), (ODD, 0, 0), (None, 100, 0)]


async def test_repeating_failed_passes_only_when_no_failure_is_left(cluster, model):
    client, broken = cluster.client, {"late", "early", "vat"}
    model.agent = lambda request: "bad" if request.text in broken else "good"
    suite = shop(passing_rate=25)
    with pytest.raises(Refusal, match="there is no last time"):
        await cluster.launch(suite, failed=True)
    full, _ = await cluster.run(suite)

    broken.remove("early")
    partial, slots = await cluster.run(suite, failed=True, tags=["returns"])
    assert (partial.verdict, [slot.scenario for slot in slots]) == ("partial", ["late", "early"])

    broken.clear()
    last = await cluster.wait((await client.launch("exp", failed=True, idempotency_key="once")).id)
    assert (last.verdict, await scenarios_of(cluster, last.id)) == ("pass", ["late", "vat"])
    assert (await client.launch("exp", failed=True, idempotency_key="once")).id == last.id
    with pytest.raises(Conflict, match="Nothing failed last time in exp"):
        await client.launch("exp", failed=True)
    assert [verdict.execution async for verdict in client.verdicts("exp")] == [full.id]

    scenarios = suite["experiments"][0]["scenarios"]
    scenarios[0]["tags"], scenarios[1]["prompt"] = ["retagged"], "Reworded"
    scenarios[2:3] = tagged(added=[])
    _, slots = await cluster.run(suite, failed=True)
    assert [slot.scenario for slot in slots] == ["early", "added"]
