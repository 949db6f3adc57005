"""Comparing executions."""

from asyncio import to_thread

import pytest

from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.table import OutcomeTable
from jurat_domain.refusals import Conflict, NotFound
from jurat_formats.failures import explain
from tests.support.model import echo, refusal, verdict
from tests.support.projects import BOT, project

SCENARIOS = [
    {"id": f"s{n}", "prompt": "Go", "evaluations": [{"id": "polite", "check": {"contains": "please"}}]}
    for n in range(6)
]


async def test_a_worse_version_is_a_regression_by_command_api_and_saved_outcomes(cluster, model, remote):
    model.agent = lambda request: "please\0" if request.body["model"] == "agent" else echo(request)
    rude = BOT | {"model": "openai/rude"}
    base, _ = await cluster.run(project(SCENARIOS))
    new, _ = await cluster.run(project(SCENARIOS, rude))
    assert base.interval == base.agents[0].interval == pytest.approx((51.7, 100), abs=0.1)

    shown = await to_thread(remote.json, "executions", "compare", base.id, new.id, code=1)
    assert (shown["outcome"], shown["difference"]) == ("regressed", -100)
    (pair,) = shown["agents"]
    assert pair["changes"]["definition"] == [{"field": "model", "base": "openai/agent", "new": "openai/rude"}]
    assert (pair["flips"][0]["evaluations"][0]["id"], pair["new"]["median_seconds"] > 0) == ("polite", True)
    saved = [OutcomeTable.of(await cluster.client.outcomes(execution.id)) for execution in (base, new)]
    assert compare(*saved) == Comparison.model_validate(shown)

    both, _ = await cluster.run(project(SCENARIOS, BOT, rude | {"id": "rude"}, repetitions=2))
    assert (await cluster.client.compare(both.id, base_agent="rude")).outcome == "improved"
    await cluster.client.delete(new.id)
    with pytest.raises(NotFound, match="deleted"):
        await cluster.client.compare(base.id, new.id)


async def test_a_running_execution_is_refused_and_a_cancelled_one_cannot_tell(cluster):
    execution = await cluster.launch(project(SCENARIOS, {"id": "far", "kind": "external"}, concurrency=1))
    with pytest.raises(Conflict, match="still running"):
        await cluster.client.outcomes(execution)
    await cluster.client.cancel(execution)
    await cluster.wait(execution)
    comparison = await cluster.client.compare(execution, execution)
    assert (comparison.cannot_tell, comparison.difference, comparison.agents[0].new.unjudged) == (True, None, 6)


async def test_a_failed_check_is_a_fail_even_if_the_judge_breaks(cluster, model):
    evaluations = [{"id": "kind", "judging_instructions": "Kind?", "about": "message"}, *SCENARIOS[0]["evaluations"]]
    failing = project([{"id": "s", "prompt": "Go", "evaluations": evaluations}])
    model.judge = lambda _: verdict("no", [])
    base, _ = await cluster.run(failing)
    model.judge = lambda _: refusal(400, "bad schema")
    new, (run,) = await cluster.run(failing)

    assert [result.outcome for result in run.evaluation_results] == ["error", "failed"]
    assert (new.verdict, new.counts.failed, run.verdict, run.score, run.reason) == ("fail", 1, "fail", 0, None)
    assert explain(new, run)[0].startswith("polite: ")
    # The question that went unanswered has not started to pass.
    saved = [OutcomeTable.of(await cluster.client.outcomes(execution.id)) for execution in (base, new)]
    for comparison in (await cluster.client.compare(base.id, new.id), compare(*saved)):
        assert (comparison.difference, comparison.agents[0].flips) == (0, [])

    model.judge = lambda _: verdict("yes", ["You said"])
    retried = await cluster.wait((await cluster.client.retry(new.id)).id)
    assert [(slot.verdict, slot.score) for slot in await cluster.slots(retried.id)] == [("fail", 50)]
