"""Checks that are the user's own code."""

import json
import shutil
import sys

import pytest

from jurat_client import AsyncClient, Forbidden, ImportRequest, Said, Transcript
from jurat_domain.project import ProjectLaunch
from jurat_domain.record import UNSEEN_CALLS
from jurat_formats.project_file import read_project
from tests.runner.support import EXAMPLES, shell
from tests.support.projects import asked, printing, project, said, script, used_tool

REFUNDS = shell("echo 59.9 > refund; echo Refunded.")
CHECKS = """
import os, sys, time
def amount(run, expected):
    found = float((run.workspace / "refund").read_text())
    return {"passed": found == expected, "score": 40, "reason": f"The refund is {found}."}
def says(run, text):
    assert text in run.answer
    return True
def avoids(run):
    return "secret" not in run.answer
def swallows(run):
    try:
        return not (run.workspace / "refund").exists()
    except BaseException:
        return True
def returns(run, value):
    return value
def crashes(run):
    return 1 / 0
def exits(run):
    sys.exit(0)
def dies(run):
    os._exit(0)
def hangs(run):
    time.sleep(60)
async def sees(run):
    print("noise")
    [call] = run.tool_calls
    seen = [run.prompt, run.answer, [step.type for step in run.steps], call.name, call["arguments"], call.succeeded]
    return {"passed": run.seconds > 0, "reason": seen}
def no_calls(run):
    return not run.tool_calls
def leaks(run):
    return {"passed": True, "reason": os.environ["TOKEN"]}
"""


def python(function, time_limit=60, **arguments):
    check = {"python": f"checks:{function}", "interpreter": sys.executable, "time_limit": time_limit}
    return {"check": check | {"with": arguments}}


def program(code, **more):
    return {
        "check": {
            "program": [sys.executable, "-S", "-c", f"import json, sys; run = json.load(sys.stdin); {code}"],
            **more,
        }
    }


def outcomes(slot):
    return [result.outcome for result in slot.evaluation_results]


async def rejudged(cluster, execution, changed):
    await cluster.apply(changed)
    [slot] = await cluster.slots((await cluster.wait((await cluster.client.rejudge(execution)).id)).id)
    return slot


@pytest.fixture(autouse=True)
def checks(tmp_path):
    (tmp_path / "checks.py").write_text(CHECKS)
    return tmp_path / "checks.py"


async def test_a_check_sees_the_workspace_as_the_agent_left_it(cluster):
    scenarios = asked(python("amount", expected=59.9), python("amount", expected=5), workspace={"after": "rm refund"})
    slot = await cluster.run_one(project(scenarios, REFUNDS))

    assert (slot.verdict, outcomes(slot)) == ("fail", ["passed", "failed"])
    assert {(result.score, result.reasoning) for result in slot.evaluation_results} == {(40, "The refund is 59.9.")}


async def test_a_check_sees_the_run(cluster):
    agent = printing([*used_tool("refund", '{"order": 7}', "Error: declined"), *said("Done.")])
    slot = await cluster.run_one(project(asked(python("sees"), python("says", text="Sorry")), agent))

    seen, asserted = slot.evaluation_results
    steps = ["user", "tool_call", "tool_result", "message"]
    assert json.loads(seen.reasoning) == ["Go", "Done.", steps, "refund", {"order": 7}, False]
    assert (asserted.outcome, asserted.reasoning) == ("failed", "checks.py:7: assert text in run.answer")


async def test_a_broken_check_is_an_error_and_never_the_agents_failure(cluster):
    values = [None, "no", 1, [True], {"pass": True}, {"passed": "false"}, {"passed": True, "score": 101}]
    broken = [python("returns", value=value) for value in values]
    broken += [python("crashes"), python("exits"), python("dies"), python("hangs", 0.2), python("says", other=1)]
    broken += [program(code) for code in ("1 / 0", "pass", "print('true'); sys.exit(1)", "print('ok')", "print(1)")]
    execution, [slot] = await cluster.run(project(asked(*broken), REFUNDS))

    assert outcomes(slot) == ["error"] * len(broken)
    assert (execution.status, execution.counts.unjudged, slot.attempts) == ("finished", 1, 1)
    assert "ZeroDivisionError" in slot.evaluation_results[len(values)].reasoning


async def test_a_program_gets_the_run_on_stdin(cluster):
    fails = "result = {'passed': False, 'reason': open(run['workspace'] + '/refund').read()}"
    checks = [
        program("print('log'); print(json.dumps(run['answer'] == run['with']['is']))", **{"with": {"is": "Refunded."}}),
        program(f"{fails}; print(json.dumps(result, indent=1)); sys.exit(1)"),
        program("print(json.dumps('workspace' not in run and run['usage'] == {}))", reads=["answer"]),
    ]
    slot = await cluster.run_one(project(asked(*checks), REFUNDS))

    assert outcomes(slot) == ["passed", "failed", "passed"]
    assert slot.evaluation_results[1].reasoning == "59.9\n"


async def test_a_pass_cannot_rest_on_what_is_missing(cluster):
    checks = [python("amount", expected=59.9), python("avoids"), python("no_calls"), program("print('true')")]
    silent = await cluster.run_one(project(asked(*checks), shell("echo 59.9 > refund")))
    assert outcomes(silent) == ["passed", "failed", "failed", "failed"]

    no_answer = await cluster.run_one(project(asked(python("avoids")), printing(used_tool("find", "{}", "ok"))))
    assert outcomes(no_answer) == ["failed"]

    await cluster.apply(project(asked(python("no_calls"), python("avoids"))))
    steps = [Said(type="other", text=UNSEEN_CALLS), Said(type="message", text="Done.")]
    imported = await cluster.client.import_runs(
        ImportRequest(experiment="exp", scenario="s", agent="bot"), [Transcript(record=steps)]
    )
    [slot] = await cluster.slots((await cluster.wait(imported.id)).id)
    assert outcomes(slot) == ["error", "passed"]


async def test_editing_a_check_makes_verdicts_stale_and_a_rejudge_runs_it_again(cluster, checks):
    (cluster.folder / "bot.sh").write_text("echo 59.9 > refund; echo Refunded.")
    agent = {"id": "bot", "kind": "command", "command": "sh ./bot.sh"}
    suite = project(asked(python("says", text="Refunded"), python("amount", expected=59.9), python("swallows")), agent)
    execution, [slot] = await cluster.run(suite)
    assert outcomes(slot) == ["passed", "passed", "failed"]
    assert outcomes(await rejudged(cluster, execution.id, suite)) == ["passed", "passed", "failed"]

    checks.write_text(CHECKS.replace("text in run", "text not in run"))
    applied = await cluster.apply(suite)
    assert (applied.agents[0].changed, applied.experiments[0].changed) == (False, True)
    assert [each.stale_reasons async for each in cluster.client.verdicts()] == [["experiment_changed"]]

    slot = await rejudged(cluster, execution.id, suite)
    assert outcomes(slot) == ["failed", "error", "error"]
    assert "needs the run's workspace" in slot.evaluation_results[1].reasoning


async def test_a_retry_after_editing_a_check_keeps_what_was_settled(cluster, checks):
    suite = project(asked(python("says", text="Hi"), python("crashes")), shell("echo Hi"))
    execution, _ = await cluster.run(suite)
    checks.write_text(CHECKS + "# edited")
    retry = await cluster.wait((await cluster.client.retry(execution.id)).id)

    [slot] = await cluster.slots(retry.id)
    assert (retry.status, outcomes(slot)) == ("finished", ["passed", "error"])
    assert "then run or rejudge" in slot.evaluation_results[1].reasoning


async def test_an_imported_run_of_a_program_has_lost_its_workspace(cluster):
    await cluster.apply(project(asked(python("swallows"), program("print('true')")), REFUNDS))
    place = ImportRequest(experiment="exp", scenario="s", agent="sh")
    imported = await cluster.client.import_runs(place, [Transcript(record=[Said(type="message", text="Hi")])])
    assert outcomes((await cluster.slots((await cluster.wait(imported.id)).id))[0]) == ["error", "error"]


async def test_an_empty_workspace_can_be_checked_again(cluster):
    execution, _ = await cluster.run(project(asked({"check": {"contains": "Hi"}}), shell("echo Hi")))
    changed = project(
        asked(python("swallows"), python("amount", expected=1), program("print('true')")), shell("echo Hi")
    )

    slot = await rejudged(cluster, execution.id, changed)
    assert outcomes(slot) == ["passed", "error", "passed"]
    assert "FileNotFoundError" in slot.evaluation_results[1].reasoning


@pytest.mark.parametrize(
    ("code", "agent", "cause"),
    [
        ("import nowhere", REFUNDS, "No module named 'nowhere'"),
        (CHECKS + "__import__('rul' + 'es')", REFUNDS, "it uses rules.py, which is not pinned"),
        (CHECKS + "open(''.join(['rul', 'es.', 'py'][::1])).close()", REFUNDS, "it uses rules.py, which is not pinned"),
        (CHECKS, shell('echo >> "$0"/checks.py; echo Hi', "FOLDER"), "checks.py has changed"),
    ],
    ids=["import", "unpinned", "read", "edited"],
)
async def test_a_check_that_a_person_must_mend_halts_the_execution(cluster, checks, code, agent, cause):
    checks.write_text(code)
    (cluster.folder / "rules.py").write_text("")
    agent = json.loads(json.dumps(agent).replace("FOLDER", str(cluster.folder))) | {"sources": []}
    execution, _ = await cluster.run(project(asked(python("avoids")), agent, repetitions=50, concurrency=1))

    assert (execution.status, execution.counts.passed, execution.counts.failed) == ("halted", 0, 0)
    assert cause in execution.reason


async def test_secrets_change_no_result_and_are_not_stored(idle, monkeypatch):
    monkeypatch.setenv("JURAT_SECRET_TOKEN", "secret-12345678")
    await idle.start()
    leaks = python("leaks")
    leaks["check"]["env"] = {"TOKEN": "${secret:TOKEN}"}
    agent = script("import os; print(os.environ['T'])", env={"T": "${secret:TOKEN}"})
    execution, [slot] = await idle.run(project(asked(python("avoids"), leaks), agent))
    assert outcomes(slot) == ["failed", "passed"]

    slot = await rejudged(idle, execution.id, project(asked(python("avoids"), python("avoids", 9)), agent))
    assert outcomes(slot) == ["failed", "error"]
    assert b"secret-12345678" not in await idle.stored_bytes()


async def test_only_an_admin_adds_or_changes_a_check(cluster, checks):
    await cluster.apply(project(asked(python("says", text="a"))))
    key = await cluster.client.create_key("editor", "editor")

    async def as_editor(scenarios):
        (cluster.folder / "jurat.json").write_text(json.dumps(project(scenarios)))
        async with AsyncClient(cluster.url, key.key) as editor:
            return await editor.apply(read_project(cluster.folder / "jurat.json"))

    assert (await as_editor(asked(python("says", text="a"), prompt="Another"))).experiments[0].changed
    for other in (python("says", text="b"), python("avoids"), program("pass")):
        with pytest.raises(Forbidden):
            await as_editor(asked(other))
    checks.write_text(CHECKS + "# edited")
    with pytest.raises(Forbidden):
        await as_editor(asked(python("says", text="a")))


async def test_limits_on_time_tokens_and_cost_need_the_figures(cluster):
    limits = [{"check": {name: most}} for name in ("max_tokens", "max_cost") for most in (10, 1)]
    limits += [{"check": {"max_seconds": most}} for most in (60, 0.0001)]

    def using(**usage):
        return printing({"messages": said("Hi"), "usage": usage})

    priced = await cluster.run_one(project(asked(*limits), using(input_tokens=4, output_tokens=6, cost=2)))
    assert outcomes(priced) == ["passed", "failed"] * 3
    unpriced = await cluster.run_one(project(asked(*limits[:4]), using(input_tokens=4, output_tokens=6)))
    assert outcomes(unpriced) == ["passed", "failed", "error", "error"]
    unknown = await cluster.run_one(project(asked(*limits[:4]), shell("echo Hi")))
    assert (outcomes(unknown), unknown.verdict) == (["error"] * 4, "none")

    place = ImportRequest(experiment="exp", scenario="s", agent="sh")
    await cluster.apply(project(asked(limits[4]), shell("echo Hi")))
    imported = await cluster.client.import_runs(place, [Transcript(record=[Said(type="message", text="Hi")])])
    assert (await cluster.wait(imported.id)).counts.unjudged == 1


async def test_the_support_example_catches_a_refund_that_was_only_claimed(cluster):
    folder = shutil.copytree(EXAMPLES / "support", cluster.folder / "support")

    async def failures():
        request = read_project(folder / "jurat.yaml")
        request.launch = ProjectLaunch()
        execution = await cluster.wait((await cluster.client.apply(request)).executions[0].id)
        assert execution.counts.passed + execution.counts.failed == 20
        return [slot.scenario for slot in await cluster.slots(execution.id) if slot.verdict != "pass"]

    assert await failures() == []
    agent = folder / "agent.py"
    agent.write_text(agent.read_text().replace('use(pay_back, order=order, amount=total, status="cancelled")', ""))
    assert await failures() == ["cancel-paid", "cancel-lower-case"]
