"""What release 0.1.0 stored must open whole in every later commit.

The files in release_0_1_0/ are never written again: when a test here fails, mend the code. They were made with the
command and the API of 0.1.0 alone, in a new home, against a scripted model and stand-ins for the agents.

- backup.jurat is `jurat backup` of that home, taken while the experiment `under-way` ran.
- baseline.json is `jurat run --save` of five of its experiments.
- answers.json.gz has the API's `answers` at the moment of the backup, by path, with the pages of each list joined.
  It also has the `keys` that were made for that home, and a `published` event with its receipt.
"""

import asyncio
import gzip
import json
from functools import cache
from pathlib import Path

import pytest

from jurat_cli.commands import backups
from jurat_domain.comparing.comparison import compare
from jurat_domain.comparing.table import OutcomeTable
from jurat_formats.saved_results import dump_results, read_results
from tests.support.cluster import ADMIN_KEY
from tests.support.command import Jurat

FOLDER = Path(__file__).with_name("release_0_1_0")
BACKUP, BASELINE = FOLDER / "backup.jurat", FOLDER / "baseline.json"

EVENTS = {
    *("AgentSaved", "AgentLabelled", "ExperimentSaved", "KeySaved", "ScheduleSaved", "ScheduleFired", "WebhookSaved"),
    *("DeliveryAttempted", "QuestionClassified", "EventAccepted", "EventRejected", "ExecutionLaunched", "JudgeReady"),
    *("ExecutionStopped", "ExecutionFinished", "ExecutionDeleted", "VerdictStood", "RunQueued", "RunStarted"),
    *("RunInterrupted", "RunCompleted", "RunFailed", "EvaluationJudged", "EvaluationLabelled", "VerdictComputed"),
}
KINDS = {"model", "command", "python", "http", "claude-code", "codex", "acp", "a2a", "external"}
CHECKS = {
    *("contains", "not_contains", "equals", "matches", "json_schema"),
    *("tool_called", "tool_not_called", "called_before", "command_succeeded"),
}
BLOB_BYTES = 256 * 1024
VOLATILE = {"waiting_for", "next_firing"}
"""The fields that depend on which services run, or on the clock."""
WORKERS = ("scheduler", "runner", "judge", "verdict")


@cache
def recorded():
    return json.loads(gzip.decompress((FOLDER / "answers.json.gz").read_bytes()))


def answered(path):
    return recorded()["answers"][path]


def execution_of(experiment):
    (found,) = (execution for execution in answered("executions") if execution["experiment"] == experiment)
    return found["id"]


def lost(then, now, at=""):
    """Each leaf of `then` that `now` lacks or has changed. A mapping may gain keys, but a list may not gain items."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then.keys() - VOLATILE:
            yield from lost(then[key], now[key], f"{at}.{key}") if key in now else [f"{at}.{key} is gone"]
    elif isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            yield f"{at} had {len(then)} items, and has {len(now)}"
        for position, pair in enumerate(zip(then, now, strict=False)):
            yield from lost(*pair, f"{at}[{position}]")
    elif then != now or isinstance(then, bool) != isinstance(now, bool):
        yield f"{at} was {then!r:.200}, and is {now!r:.200}"


async def get(cluster, path, **options):
    response = await cluster.http.get(path, **options)
    assert response.is_success, f"{path}: {response.text}"
    return response.json()


async def listed(cluster, path):
    items, query = [], {"limit": 1000}
    while True:
        page = await get(cluster, path, params=query)
        # This release adds a count of the events that 0.1.0 had erased.
        items += [item for item in page["data"] if item.get("type") != "jurat.EventsErased.v1"]
        if not page["next_cursor"] or page.get("at_end"):
            return items
        query["cursor"] = page["next_cursor"]


async def losses_in(cluster, paths):
    losses = []
    for path in paths:
        then = answered(path)
        losses += lost(then, await (listed if isinstance(then, list) else get)(cluster, path), path)
    return losses


async def publish_again(cluster, key):
    headers = {"Authorization": f"Bearer {recorded()['keys'][key]['key']}"}
    return await cluster.http.post("events", json=recorded()["published"]["event"], headers=headers)


def is_cannot_tell(loss):
    return "/comparison?" in loss and ".cannot_tell was " in loss


def results(slots):
    return [(slot["scenario"], slot["status"], slot["verdict"], slot["score"]) for slot in slots]


@pytest.fixture
async def restored(idle, monkeypatch):
    """Only reads are served, so that nothing moves until a test starts the workers."""
    monkeypatch.setenv("JURAT_FIRE_SCHEDULES", "false")
    # The runs that had started are taken up again after so many seconds.
    monkeypatch.setenv("JURAT_ACK_WAIT", "2")
    await backups.restore_file(BACKUP)
    await idle.start("api", "projector")
    return idle


def test_the_fixture_has_every_event_kind_and_check_of_the_release():
    stored = gzip.decompress(BACKUP.read_bytes().partition(b"\n")[2])
    assert {event["type"] for event in answered("events")} == {f"jurat.{name}.v1" for name in EVENTS}
    assert [name for name in EVENTS if f'"jurat.{name}.v1"'.encode() not in stored] == []

    kinds = {agent["id"]: agent["definition"]["kind"] for agent in answered("agents")}
    assert {kinds[run["agent"]] for run in answered("runs") if run["verdict"] == "pass"} == KINDS

    scenarios = [s for each in answered("experiments") for s in answered(f"experiments/{each['id']}")["scenarios"]]
    assert {key for s in scenarios for each in s["evaluations"] for key in each.get("check", ())} >= CHECKS

    endings = [event["data"] for event in answered("events") if event["type"] == "jurat.RunCompleted.v1"]
    assert max(len(json.dumps(ending["record"])) for ending in endings) > BLOB_BYTES
    assert b'"dataref"' in stored


async def test_every_answer_of_the_release_is_still_given_and_its_keys_still_work(restored, monkeypatch):
    # A later prompt for the judge rightly makes the judged verdicts stale.
    monkeypatch.setattr("jurat_domain.staleness.PROMPT_VERSION", 3)
    losses = await losses_in(restored, recorded()["answers"])
    # A comparison is worked out anew, and the rules for `cannot_tell` have changed.
    assert [loss for loss in losses if not is_cannot_tell(loss)] == []

    await restored.start("importer")
    revoked, viewer, editor = [await publish_again(restored, key) for key in ("gone", "reader", "ci")]
    assert (revoked.status_code, viewer.status_code, editor.status_code) == (401, 403, 202)
    assert list(lost(recorded()["published"]["receipt"], editor.json())) == []


async def test_the_execution_under_way_finishes_and_nothing_is_done_twice(restored, model):
    execution = execution_of("under-way")
    before = answered(f"executions/{execution}/slots")
    assert [slot["status"] for slot in before[::2]] == ["completed", "running", "queued", "pending"]

    await restored.start(*WORKERS)
    ended = await restored.wait(execution)
    assert (ended.status, ended.verdict, ended.counts.passed) == ("finished", "pass", 8)
    assert sorted(request.text for request in model.requests) == [f"Hold {n}" for n in range(2, 8)]
    assert list(lost(before[:2], (await listed(restored, f"executions/{execution}/slots"))[:2])) == []
    assert list(lost(answered("executions")[1:], (await listed(restored, "executions"))[1:])) == []


async def test_the_baseline_opens_whole_and_no_scenario_has_changed(restored):
    saved = read_results(BASELINE)
    assert list(lost(json.loads(BASELINE.read_bytes()), json.loads(dump_results([*saved.values()])))) == []
    assert set(saved) == {"large", "checks", "kinds", "conversation", "workspace"}

    for base in saved.values():
        found = compare(OutcomeTable.of(base), OutcomeTable.of(await restored.client.outcomes(base.execution.id)))
        assert found.changed_scenarios == found.added_scenarios == found.removed_scenarios == []
        assert (found.difference, found.judge_changed, found.unpaired_agents) == (0, False, [])


async def test_the_large_experiment_is_rejudged_and_launched_again(restored, model, tmp_path):
    def asked_of_agent():
        return {request.text for request in model.calls("agent") if request.text.startswith("Question")}

    execution = execution_of("large")
    before = results(answered(f"executions/{execution}/slots"))
    assert len(before) == 250
    await restored.start(*WORKERS)

    rejudged = await restored.wait((await restored.client.rejudge(execution)).id)
    assert results(await listed(restored, f"executions/{rejudged.id}/slots")) == before
    assert asked_of_agent() == set()

    # The export changes nothing, so this launches the revision that the release saved.
    jurat = Jurat(tmp_path, JURAT_URL=restored.url, JURAT_API_KEY=ADMIN_KEY)
    file = jurat.write((await restored.http.get("experiments/large/export")).text, "large.yaml")
    (launched,) = (await asyncio.to_thread(jurat.json, "run", file, "--baseline", BASELINE))["data"]
    assert launched["experiment_revision"] == answered("experiments/large")["revision"]
    assert results(await listed(restored, f"executions/{launched['id']}/slots")) == before
    assert len(asked_of_agent()) == 250
    comparison = launched["comparison"]
    assert (comparison["base"], comparison["difference"], comparison["changed_scenarios"]) == (execution, 0, [])
