"""What goes wrong most, through the client, the command and the page."""

import asyncio
import json
import re

import pytest

from jurat_bus.log import now
from jurat_client import AsyncClient
from jurat_domain.refusals import Forbidden, NotFound, Refusal
from tests.support.model import refusal, verdict
from tests.support.planted import planted
from tests.support.projects import project, said, tagged
from tests.support.waiting import eventually

LIVE = {"id": "live", "kind": "external"}
NAMES = {"refund": "Claimed a refund that it never made", "privacy": "Leaked <b>personal</b> data"}
CHECK = {"id": "no-code", "check": {"not_contains": "SAVE90"}}
QUESTION = {"id": "helps", "judging_instructions": "Did it help?", "about": "message"}


def summary(failures):
    return [(kind.grouped_by, kind.name, kind.count) for kind in failures.kinds]


def shown(request):
    return {label: json.loads(text) for label, text in re.findall(r"^(r\d+): (.*)$", request.text, re.MULTILINE)}


async def fail_for(cluster, model, reasons):
    """Run a scenario for each reason, which the judge then gives."""
    model.judge = lambda request: verdict("no", reasoning=reasons[int(re.search(r"Case (\d+)", request.text)[1])])
    scenarios = [{"id": f"s{n}", "prompt": f"Case {n}", "evaluations": [QUESTION]} for n in range(len(reasons))]
    return await cluster.wait(await cluster.launch(project(scenarios)))


async def test_checks_and_crashes_group_without_a_model_and_every_run_is_counted_once(cluster, model):
    answers = {"fine": "Done", "both": "Bad SAVE90", "code": "SAVE90", "bad": "Bad", "odd": "Odd"}
    faults = {"crash-1": "no order A-17 in /srv/a", "crash-2": "no order B-9 in /srv/b", "down": "502"}
    scenarios = [{"id": s, "prompt": s, "tags": [s[0]]} for s in [*answers, *faults, "never"]]

    def judge(request):
        if "Odd" in request.text:
            return refusal(400)
        return verdict("no") if "Bad" in request.text else verdict("yes", ["Done", "SAVE90"])

    model.judge = judge
    client = cluster.client
    execution = await cluster.launch(project(scenarios, LIVE, evaluations=[QUESTION, CHECK], concurrency=9))
    assert (await client.failures("exp")).execution is None
    for _ in scenarios:
        offer = await client.take("live", wait=10)
        if offer.prompt in answers:
            await client.complete_run(offer.run_id, said(answers[offer.prompt]))
        elif offer.prompt in faults:
            fault = "infrastructure" if offer.prompt == "down" else "agent"
            await client.fail_run(offer.run_id, faults[offer.prompt], fault=fault)

    async def only_one_waits():
        return (await client.failures("exp", execution=execution)).waiting == 1

    await eventually(only_one_waits)
    await client.cancel(execution)
    ended = await cluster.wait(execution)

    found = await client.failures("exp")
    assert (found.execution, found.counts, found.failures, found.unnamed) == (execution, ended.counts, 5, 1)
    assert summary(found) == [
        ("check", "Failed the check 'no-code'", 2),
        ("fault", "no order … in …", 2),
        ("evaluation", "Failed 'helps'", 1),
    ]
    assert (found.kinds[0].versions, found.kinds[0].evaluations) == ({"live@1": 2}, {"no-code": 2, "helps": 1})
    examples = [(example.run_id, example.reason) for example in found.kinds[1].examples]
    assert examples == [(f"{execution}-6", faults["crash-2"]), (f"{execution}-5", faults["crash-1"])]
    assert found.unjudged == {"judge_error": 1, "error": 1, "cancelled": 1}
    assert summary(await client.failures("exp", limit=1))[1] == ("rest", "2 smaller kinds", 3)
    assert (await client.failures("exp", tag="c")).counts.total == 3
    assert (await client.failures("exp", agent="other")).counts.total == 0
    with pytest.raises(Refusal, match="either since or execution"):
        await client.failures("exp", since="1h", execution=execution)
    with pytest.raises(Refusal, match="since: should be an age"):
        await client.failures("exp", since="lately")


async def test_published_runs_are_pooled_and_a_rejudged_run_counts_as_last_judged(cluster, model):
    def monitor(*evaluations):
        return project([{"id": "any", "evaluations": list(evaluations)}], LIVE)

    client, executions = cluster.client, []
    await cluster.apply(monitor(CHECK))
    for revision, answer in [("a", "SAVE90"), ("b", "SAVE90"), ("b", "SAVE90"), ("b", "Hello")]:
        place = {"experiment": "exp", "scenario": "any", "agent": "live", "revision": revision}
        executions.append((await client.publish_run(said(answer), prompt="Hi", **place)).execution)
        await cluster.wait(executions[-1])

    async def rejudge(execution):
        return (await cluster.wait((await client.rejudge(execution)).id)).id

    async def state():
        found = await client.failures("exp")
        return found.counts.total, found.counts.unjudged, found.kinds[0].versions

    await rejudge(executions[0])
    assert await state() == (4, 0, {"live@3": 2, "live@2": 1})
    await cluster.apply(monitor(QUESTION))
    model.judge = lambda _: "not JSON"
    await rejudge(executions[1])
    assert await state() == (4, 0, {"live@3": 2, "live@2": 1})
    await cluster.apply(monitor({"id": "any", "check": {"matches": "."}}))
    passed = await rejudge(executions[0])
    assert await state() == (4, 0, {"live@3": 2})
    await client.delete(passed)
    assert await state() == (4, 0, {"live@3": 2, "live@2": 1})
    assert (await client.failures("exp", since="2999-01-01")).counts.total == 0
    await cluster.apply(project([{"id": "any", "evaluations": [CHECK]}], LIVE, monitor={"window": "7d"}))
    since = (await client.failures("exp")).since
    assert (now() - since).days == 7

    await cluster.apply(monitor(CHECK) | {"project": "other"})
    assert (await client.failures("exp", since="1d")).counts.total == 0
    with pytest.raises(NotFound):
        await client.failures("exp", execution=executions[0])


async def test_a_model_names_each_reason_once_and_only_for_an_editor(cluster, model, visitor, remote):
    pairs = planted(refund=22, privacy=3)
    kind_of = {f"(helps) {reason}": NAMES[kind] for kind, reason in pairs}
    # The first proposal misses the rare kind, and the model invents a kind for it while sorting.
    proposals = iter([[NAMES["refund"]], [NAMES["refund"].upper(), NAMES["privacy"], "Unused"]])
    model.namer = lambda _: {"kinds": next(proposals)}
    model.sorter = lambda request: {label: kind_of[reason] for label, reason in shown(request).items()} | {"r99": "x"}
    execution = await fail_for(cluster, model, [reason for _, reason in [*pairs, pairs[0]]])
    viewer, editor = await visitor("viewer"), await visitor("editor")
    viewers_key = (await cluster.client.create_key("reader", "viewer")).key

    assert "An editor can have a model name them" in (await viewer.get("/experiments/exp/failures")).text
    assert "Name them" in (await editor.get("/experiments/exp/failures")).text
    async with AsyncClient(cluster.url, viewers_key) as reader:
        with pytest.raises(Forbidden):
            await reader.name_failures("exp")
    assert model.calls("namer") == []

    named = await asyncio.to_thread(remote.json, "failures", "exp", "--json")
    assert [(kind["name"], kind["count"]) for kind in named["kinds"]] == [(NAMES["refund"], 23), (NAMES["privacy"], 3)]
    assert (named["unnamed"], named["naming"]["runs"], named["naming"]["usage"]["input_tokens"]) == (0, 26, 500)

    page = (await editor.send_form("/experiments/exp/failures")).text
    assert "Leaked &lt;b&gt;personal&lt;/b&gt; data" in page
    assert "has used 550 tokens" in page
    assert (len(model.calls("namer")), len(model.calls("sorter"))) == (2, 3)

    model.namer, model.sorter = lambda _: {"kinds": ["Unhelpful"]}, lambda r: dict.fromkeys(shown(r), "unhelpful")
    assert summary(await cluster.client.name_failures("exp", rename=True)) == [("model", "Unhelpful", 26)]
    await cluster.client.delete(execution.id)
    assert b"Unhelpful" not in await cluster.stored_bytes()


async def test_a_broken_model_loses_no_run(cluster, model):
    await fail_for(cluster, model, [reason for _, reason in planted(refund=21)])

    async def name():
        found = await cluster.client.name_failures("exp")
        return summary(found), found.unnamed, found.naming.problem

    untouched = [("evaluation", "Failed 'helps'", 21)]
    model.namer = lambda _: verdict("yes")
    assert await name() == (untouched, 21, "the reply has the wrong shape")
    model.namer = lambda _: {"kinds": [" ", "other"]}
    assert await name() == (untouched, 21, "the model named no kind")
    # A reply that skips a reason spoils its own batch only.
    model.namer, model.sorter = lambda _: {"kinds": ["Lied"]}, lambda _: {"r1": "Lied"}
    partly = [("evaluation", "Failed 'helps'", 20), ("model", "Lied", 1)]
    assert await name() == (partly, 20, "the reply has the wrong shape")
    model.sorter = lambda _: refusal(401)
    assert "OPENAI_API_KEY" in (await name())[2]
    await cluster.stop("importer")
    assert await name() == (partly, 20, "no importer service is running: start one with 'jurat serve importer'")


async def test_retried_and_confirming_runs_count_once_and_no_model_is_needed(cluster, model):
    client, suite = cluster.client, project(tagged(a=[], b=[]), judge=None)
    model.agent = lambda _: "good"
    base, _ = await cluster.run(suite)
    model.agent = lambda request: "bad" if request.text.endswith("a") else refusal(400)
    broken, _ = await cluster.run(suite)
    assert (await client.failures("exp")).unjudged == {"error": 1}
    model.agent = lambda _: "bad"
    retried = await cluster.wait((await client.retry(broken.id)).id)
    assert (await client.compare(base.id, retried.id, confirm=True)).outcome == "regressed"

    assert (await client.failures("exp")).execution == retried.id
    found = await client.name_failures("exp", since="1h")
    assert (found.counts.total, found.unjudged, summary(found)) == (4, {}, [("check", "Failed the check 'e'", 2)])
    assert found.naming.problem.startswith("there is no model to name with")

    await cluster.wait((await client.rejudge(base.id)).id)
    assert (await client.failures("exp")).execution == retried.id
