"""The command as the client of a server."""

from asyncio import to_thread

import pytest

from tests.support.model import refusal, verdict
from tests.support.projects import cases, project


async def test_from_apply_to_a_runs_record(remote):
    def journey():
        assert remote.json("apply", remote.write(project(cases(2))))["agents"] == [
            {"id": "bot", "version": 1, "changed": True}
        ]
        launched = remote.json("executions", "launch", "exp", "--scenario", "case-1", "--repetitions", "2")
        assert remote.json("executions", "wait", launched["id"])["counts"]["passed"] == 2
        slot, _ = remote.json("executions", "slots", launched["id"])["data"]
        assert (slot["scenario"], slot["score"], slot["evaluation_results"][0]["outcome"]) == ("case-1", 100, "passed")
        assert remote.json("runs", "show", slot["run_id"]) == slot
        assert "it had finished already" in remote("executions", "cancel", launched["id"]).stderr
        assert remote.json("agents", "label", "bot@1", "prod")["labels"] == ["prod"]
        assert remote.json("rebuild")["read_models"] > 0
        assert remote.json("agents", "versions", "bot")["data"][0]["labels"] == ["prod"]
        assert "no experiment 'epx'" in remote("webhooks", "create", "${secret:HOOK}", "--experiment", "epx").stderr
        viewer = remote.json("keys", "create", "dashboard")["key"]
        assert "editor role" in remote("executions", "launch", "exp", JURAT_API_KEY=viewer).stderr

    await to_thread(journey)


@pytest.mark.parametrize(
    ("reply", "code", "outcome"),
    [(lambda: verdict("no"), 1, "fail"), (lambda: "Looks good!", 3, "none"), (lambda: refusal(500), 3, "none")],
)
async def test_the_exit_code_tells_the_verdict(remote, model, reply, code, outcome):
    model.judge = lambda _: reply()
    result = await to_thread(remote.json, "run", remote.write(project(cases(1))), "--patience", "0.5", code=code)

    assert result["data"][0]["verdict"] == outcome


async def test_a_missing_judge_is_reported_before_anything_is_saved(remote, cluster):
    done = await to_thread(remote, "run", remote.write(project(cases(1), judge=None)))

    assert (done.returncode, await cluster.log.head()) == (2, 0)
    assert "jurat.json:1: experiments[0].judge: no judge model" in done.stderr
    assert (await to_thread(remote, "run", "jurat.json", JURAT_JUDGE="openai/judge")).returncode == 0
