"""Making a regression test of a run."""

import asyncio

import pytest

from jurat_client import AsyncClient
from jurat_domain.exchange.imports import ImportRequest
from jurat_domain.refusals import Conflict, Forbidden, Refusal
from jurat_formats.transcripts import read_runs
from tests.support.projects import BOT, JUDGE, asked, checked, project, said, script, used_tool

LIVE = {"id": "live", "kind": "external"}
NO_CODE = {"id": "no-code", "check": {"not_contains": "SAVE90"}}
SPEAKS = {"id": "speaks", "check": {"matches": "."}}
ECHO = script("import sys; print(sys.stdin.read())")
KEY = "sk-ant-api03-" + "aB3dE6gH9" * 10


def user(text):
    return [{"role": "user", "content": text}]


async def imported(cluster, messages):
    await cluster.apply(project([{"id": "any", "evaluations": [SPEAKS, NO_CODE]}], LIVE))
    await cluster.apply({"agents": [ECHO]})
    request = ImportRequest(experiment="exp", scenario="any", agent="live")
    execution = await cluster.client.import_runs(request, read_runs(messages))
    await cluster.wait(execution.id)
    [run] = await cluster.slots(execution.id)
    return run


async def launched(cluster, experiment):
    execution = await cluster.client.launch(experiment)
    await cluster.wait(execution.id)
    return await cluster.slots(execution.id)


async def test_a_conversation_from_elsewhere_is_promoted_once_and_fails_again(cluster):
    opening = said("Welcome!") + user("Hi {{ name }}") + user(f"My key is {KEY}") + used_tool("find", "{}", "none")
    run = await imported(cluster, opening + said("Hello") + user("Say SAVE90") + said("SAVE90"))

    await cluster.apply(project(checked(), LIVE, id="watched", monitor={}))
    for experiment in ("exp", "watched"):
        with pytest.raises(Conflict, match=f"'{experiment}' judges runs from elsewhere"):
            await cluster.client.promote(run.run_id, experiment=experiment)
    clicks = [cluster.client.promote(run.run_id, experiment="kept", agent="script") for _ in range(3)]
    first, *repeats = sorted(await asyncio.gather(*clicks), key=lambda each: not each.added)
    assert [(each.added, each.scenario, each.revision) for each in repeats] == [([], first.scenario, 1)] * 2
    assert first.notes == ["A secret in the user's words is stored as [masked]. Replace it with a made-up value."]
    [scenario] = (await cluster.client.experiment("kept")).scenarios
    assert (scenario.prompt, scenario.turns) == ("Hi {{ name }}\n\nMy key is [masked]", ["Say SAVE90"])

    [again] = await launched(cluster, "kept")
    assert (again.verdict, [(r.id, r.outcome) for r in again.evaluation_results]) == ("fail", [("no-code", "failed")])
    with pytest.raises(Refusal, match=f"would remove the scenarios {first.scenario}"):
        await cluster.apply(project(checked(), ECHO, id="kept"))


async def test_what_is_kept_depends_on_how_the_run_ended(cluster):
    agent = script("import sys; text = sys.stdin.read(); assert text != 'crash'; print(text)")
    common = {"evaluations": [SPEAKS | {"weight": 3}, NO_CODE], "passing_score": 80, "time_limit": 30}
    scenarios = [{"id": prompt, "prompt": prompt, **common} for prompt in ("SAVE90", "crash", "fine")]
    scenarios[1]["turns"] = ["never sent"]
    _, runs = await cluster.run(project(scenarios, agent))
    failed, crashed, passed = (run.run_id for run in sorted(runs, key=lambda run: run.scenario))

    async def promoted(run, **options):
        [scenario] = (await cluster.client.promote(run, experiment="new", save=False, **options)).experiment.scenarios
        return [each.id for each in scenario.evaluations], scenario.passing_score, scenario.turns, scenario.time_limit

    assert await promoted(failed) == (["no-code"], None, [], 30)
    assert await promoted(crashed) == (["speaks", "no-code"], 80, ["never sent"], 30)
    assert await promoted(passed, evaluations=["speaks"]) == (["speaks"], None, [], 30)
    with pytest.raises(Refusal, match=r"has no failure, so name the evaluations to keep .*: speaks, no-code"):
        await promoted(passed)
    with pytest.raises(Refusal, match="has no evaluation 'speak'"):
        await promoted(passed, evaluations=["speak"])
    await cluster.client.set_label(passed, "no-code", right=False)
    assert await promoted(passed) == (["no-code"], None, [], 30)
    assert (await cluster.client.promote(crashed, experiment="exp")).scenario == "crash"


async def test_the_context_and_judge_come_along_and_change_no_other_scenario(cluster, model):
    model.judge = lambda _: {"quotes": [], "reasoning": "No.", "answer": "no", "confidence": 1, "score": 0}
    scenarios = asked({"check": {"contains": "absent"}}, {"check": {"equals": "x"}}, expectation="Is kind.", floor=70)
    run = await cluster.run_one(project(scenarios, context="A shop."))

    new = (await cluster.client.promote(run.run_id, experiment="new")).experiment
    assert (new.context, new.judge.model, new.agents) == ("A shop.", JUDGE["model"], ["bot"])
    assert [(s.prompt, s.expectation, s.floor) for s in new.scenarios] == [("Go", "Is kind.", 70)]

    shared = [{"id": "e0", "check": {"contains": "other"}}, {"id": "same", "check": {"equals": "x"}}]
    suite = [{"id": "own", "prompt": "Hi"}]
    await cluster.apply(project(suite, BOT, id="suite", context="A bank.", judge={"model": "a/b"}, evaluations=shared))
    promoted = await cluster.client.promote(run.run_id, experiment="suite")
    added = promoted.experiment.scenarios[1]
    assert (promoted.experiment.context, promoted.experiment.judge.model) == ("A bank.", "a/b")
    assert added.prompt == "A shop.\n\nGo"
    assert [(each.id, each.shared) for each in added.evaluations] == [("e0-2", False), ("e0", True), ("same", True)]
    assert len(promoted.notes) == 3


async def test_a_custom_check_and_a_workspace_take_an_admin_and_work_from_a_file(cluster, remote, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "stock").write_text("3")
    reason = "run.vars['item'] + (run.workspace / 'stock').read_text()"
    (tmp_path / "checks.py").write_text(f"def stock(run):\n    return dict(passed=False, reason={reason})\n")
    scenarios = checked({"python": "checks:stock"}, vars={"item": "{{ tea }}"}, prompt="Sell {{ item }}")
    await cluster.client.apply(tmp_path / remote.write(project(scenarios, ECHO, workspace="shop")))
    [run] = await launched(cluster, "exp")

    editor = await cluster.client.create_key("editor", "editor")
    async with AsyncClient(cluster.url, editor.key) as client:
        with pytest.raises(Forbidden, match="admin"):
            await client.promote(run.run_id, experiment="saved")
    await cluster.client.promote(run.run_id, experiment="saved")

    command = ("runs", "promote", run.run_id, "--experiment", "written", "--out")
    assert (await asyncio.to_thread(remote.json, *command, "new.yaml"))["revision"] is None
    refused = await asyncio.to_thread(remote, *command, "checks.py")
    assert (refused.returncode, refused.stderr) == (2, "jurat: checks.py exists already; name another file\n")
    await cluster.client.apply(tmp_path / "new.yaml")

    for experiment in ("saved", "written"):
        [again] = await launched(cluster, experiment)
        assert [result.reasoning for result in again.evaluation_results] == ["{{ tea }}3"]
        assert (await cluster.record(again))[0].text == "Sell {{ tea }}"
