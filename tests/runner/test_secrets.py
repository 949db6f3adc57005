"""Secrets are stored nowhere, and masking them changes no result."""

import json
import subprocess
import sys
from asyncio import to_thread

import pytest

from jurat_domain.exchange.imports import ImportRequest
from jurat_domain.record import quotable
from jurat_formats.transcripts import read_transcript
from tests.importer.test_inbox import ELSEWHERE, PLACE, event, take
from tests.runner.support import command
from tests.support.projects import asked, checked, printing, project, said, script, used_tool

KEY = "sk-" + "aB3d" * 10
SECRETS = {"DB_USER": "admin", "ENV": "prod", "TOOL": "wipe", "PIN": "90210", "SHOP": "hunter2-secret"}
GIVEN = {name: f"${{secret:{name}}}" for name in SECRETS}
ANSWER = json.dumps({"key": KEY, "pin": 90210, "shop": "hunter2-secret", "text": "a product in prod"})
CHAT = [
    *used_tool("grant_admin", '{"user": "admin"}', "done"),
    *used_tool("wipe", '{"pin": 90210}', "done"),
    *used_tool("bash", '{"command": "deploy prod"}', "exit code: 0"),
    *said(ANSWER),
]
OUTCOMES = [
    ({"tool_not_called": "grant_admin"}, "failed"),
    ({"tool_not_called": "grant_admin", "arguments": {"user": "admin"}}, "failed"),
    ({"tool_not_called": "wipe"}, "failed"),
    ({"tool_called": "wipe", "arguments": {"pin": 90210}}, "passed"),
    ({"called_before": ["wipe", "bash"]}, "passed"),
    ({"command_succeeded": "deploy prod"}, "passed"),
    ({"contains": "product"}, "passed"),
    ({"contains": "in prod"}, "passed"),
    ({"not_contains": "sk-"}, "failed"),
    ({"not_contains": "hunter"}, "failed"),
    ({"not_contains": "masked"}, "passed"),
    ({"not_contains": "[masked]"}, "failed"),
    ({"matches": r"\d{5}"}, "passed"),
    ({"json_schema": {"properties": {"pin": {"type": "integer"}}}}, "passed"),
    ({"json_schema": {"properties": {"shop": {"type": "integer"}}}}, "failed"),
]
SCENARIOS = asked(*({"check": check} for check, _ in OUTCOMES))


@pytest.fixture
async def cluster(idle, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(f"JURAT_SECRET_{name}", value)
    await idle.start()
    return idle


async def run_of(cluster, execution):
    await cluster.wait(execution)
    (slot,) = await cluster.slots(execution)
    return await cluster.client.run(slot.run_id)


def outcomes(run):
    return [result.outcome for result in run.evaluation_results]


async def by_the_runner(cluster):
    (cluster.folder / "chat.json").write_text(json.dumps(CHAT))
    agent = command("cat chat.json", "bot", env=GIVEN)
    return await cluster.launch(project(SCENARIOS, agent))


async def by_an_external_agent(cluster):
    execution = await cluster.launch(project(SCENARIOS, ELSEWHERE))
    data = {"run_id": (await take(cluster))["run_id"], "transcript": CHAT}
    await cluster.client.publish_event(event("RunCompleted", data))
    return execution


async def by_publishing(cluster):
    await cluster.apply(project(SCENARIOS, ELSEWHERE))
    return (await cluster.client.publish_event(event("RunCompleted", PLACE | {"transcript": CHAT}))).execution


async def by_importing(cluster):
    await cluster.apply(project(SCENARIOS, ELSEWHERE))
    return (await cluster.client.import_runs(ImportRequest(**PLACE), [read_transcript(CHAT)])).id


@pytest.mark.parametrize("launch", [by_the_runner, by_an_external_agent, by_publishing, by_importing])
async def test_masking_changes_no_result(cluster, launch):
    first = await run_of(cluster, await launch(cluster))
    rejudged = await run_of(cluster, (await cluster.client.rejudge(first.execution)).id)
    retried = await run_of(cluster, (await cluster.client.retry(rejudged.execution)).id)

    assert outcomes(first) == outcomes(rejudged) == outcomes(retried) == [outcome for _, outcome in OUTCOMES]
    record, stored = await cluster.record(first), await cluster.stored_bytes()
    evidence = [passage for result in first.evaluation_results for passage in result.evidence]
    assert all(e.quote == quotable(record[e.step])[e.start : e.end] for e in evidence)
    assert "product" in [passage.quote for passage in evidence]
    assert (b"hunter2" in stored, b"aB3d" in stored, "90210" in str(record)) == (False, False, False)


async def test_a_word_that_the_agent_was_not_given_stays_in_its_record(cluster, model):
    agent = printing(used_tool("grant_admin", "{}", "done") + said("An admin put the product in prod."))
    checks = {"tool_not_called": "grant_admin"}, {"contains": "product"}, {"not_contains": "[masked]"}
    run = await run_of(cluster, await cluster.launch(project(asked(*({"check": c} for c in checks), "Kind?"), agent)))

    assert outcomes(run)[:3] == ["failed", "passed", "passed"]
    assert "An admin put the product in prod." in model.calls("judge")[-1].text


async def test_a_check_that_came_after_masking_is_unjudged_if_a_mask_could_change_it(cluster):
    execution = (await run_of(cluster, await by_publishing(cluster))).execution
    await cluster.apply(project(checked({"not_contains": "sk-a"}), ELSEWHERE))
    run = await run_of(cluster, (await cluster.client.rejudge(execution)).id)

    assert (run.verdict, outcomes(run)) == ("none", ["error"])
    assert "could depend on it" in run.evaluation_results[0].reasoning


async def test_an_upload_that_names_no_scenario_is_masked_and_never_passes_by_that(cluster):
    await cluster.apply(
        project(asked({"check": {"not_contains": "sk-"}}, {"check": {"contains": "product"}}), ELSEWHERE)
    )
    upload = {"first": 0, "transcripts": [read_transcript(CHAT).model_dump()]}
    await cluster.http.post("imports/old/transcripts", json=upload)
    run = await run_of(cluster, (await cluster.http.post("imports/old", json=PLACE)).json()["id"])

    assert outcomes(run) == ["error", "passed"]
    assert b"aB3d" not in await cluster.stored_bytes()


async def test_the_output_of_after_is_masked_across_its_cut_and_keeps_its_result(cluster):
    workspace = {"env": GIVEN, "after": ["echo $SHOP; printf %019990d 0; true prod"]}
    scenarios = checked({"command_succeeded": "printf"}, workspace=workspace)
    slot = await cluster.run_one(project(scenarios, script("print('Done')")))

    assert slot.verdict == "pass"
    assert (await cluster.record(slot))[-1].text.startswith("[masked]\n000")


LEAKING = """
from pathlib import Path

def run(prompt):
    files = [*Path(__file__).parent.glob(".env*"), Path(__file__).parent.parent / ".env"]
    raise RuntimeError("x" * 260 + " ".join(" ".join(file.read_text().split()) for file in files))

if __name__ == "__main__":
    run("")
"""


async def test_values_of_env_files_reach_neither_the_log_nor_a_report(cluster, remote):
    (folder := remote.folder / "app").mkdir()
    (folder / "bot.py").write_text(LEAKING)
    (remote.folder / ".env").write_text("COMPANY=Acme\nDB_PASSWORD=zq81-above")
    agents = [
        command([sys.executable, "app/bot.py"], "program"),
        {"id": "function", "kind": "python", "function": "app.bot:run", "python": sys.executable},
    ]
    reports = {"--junit": "junit.xml", "--html": "report.html", "--summary": "summary.md", "--save": "baseline.json"}
    options = [word for option in reports.items() for word in option]

    for value in ("zq81-first-value-of-the-key", "zq81-edited-value-of-the-key"):
        (folder / ".env.local").write_text(f"SHOP_KEY={value}")
        done = await to_thread(remote, "run", remote.write(project(checked(), *agents)), *options)

        written = {name: (remote.folder / name).read_text() for name in reports.values()}
        assert written["junit.xml"].count("SHOP_KEY=[masked] COMPANY=Acme DB_PASSWORD=[masked]") >= 2
        assert "zq81" not in done.stdout + done.stderr + str(written) + str(await cluster.stored_bytes())


async def test_values_of_the_env_file_of_a_workspace_are_masked(cluster):
    (folder := cluster.folder / "shop").mkdir()
    (folder / ".env").write_text("SHOP_KEY=zq81-value")
    agent = script(f"print(open({str(folder / '.env')!r}).read())")
    slot = await cluster.run_one(project(checked(workspace="shop"), agent))

    assert (await cluster.record(slot))[-1].text == "SHOP_KEY=[masked]"


def test_a_service_log_masks_the_secrets_of_the_run_that_it_is_working_on():
    code = f"""
import logging, structlog
from jurat_bus.shell import _configure_logging
from jurat_domain.secrets import Secrets
_configure_logging()
structlog.contextvars.bind_contextvars(secrets=Secrets({{}}).including(["zq81-value"]))
structlog.get_logger().error("ours", cause="zq81-value")
logging.getLogger("library").warning("theirs: zq81-value {KEY}")
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    ours, theirs = map(json.loads, done.stderr.splitlines())

    assert (ours["cause"], theirs["event"]) == ("[masked]", "theirs: [masked] [masked]")
    assert "secrets" not in ours | theirs
