import asyncio
import json
from pathlib import Path

import pytest

from jurat_bus import subjects
from jurat_bus.log import now
from jurat_bus.upkeep import archive, backup, restore
from jurat_bus.upkeep.inspection import stream_info
from jurat_cli.commands import backups
from jurat_cli.commands.doctor import run_checks
from jurat_cli.commands.servers import SERVICES
from jurat_cli.doctor import environment
from jurat_cli.nats_connection import connect_nats
from jurat_commands import keys
from jurat_commands.deletions import erase_execution
from jurat_domain.events import DeliveryAttempted, EventRejected, ExecutionLaunched, RunStarted
from jurat_domain.keys import KeyRequest
from jurat_domain.refusals import Conflict, Refusal, Unauthenticated
from jurat_notifier.endpoint import Endpoint
from tests.support.command import Jurat
from tests.support.projects import cases, project, script
from tests.support.waiting import eventually

FIXTURE = Path(__file__).with_name("backup_v1.jurat")
"""Never made anew: every release must restore it. It has a deleted, a finished and an unfinished execution."""
FIRST_KEY = "jurat_first-key-0123456789abcdef"


async def test_provisioning_again_does_not_bring_back_a_revoked_first_key(idle, tmp_path):
    jurat = Jurat(tmp_path, JURAT_FIRST_KEY=FIRST_KEY)
    done = await asyncio.to_thread(jurat, "provision")
    assert done.returncode == 0, done.stderr
    assert await idle.log.stream.api("CONSUMER.INFO.JURAT_EVENTS.runner", {}, unless=10014)
    key = await keys.authenticate(idle.log, FIRST_KEY, None)
    await keys.revoke(idle.log, key, key.id)
    assert (await asyncio.to_thread(jurat, "provision")).returncode == 0
    with pytest.raises(Unauthenticated, match="revoked"):
        await keys.authenticate(idle.log, FIRST_KEY, None)


async def stored(stream):
    found = []
    while message := await stream.next(">", found[-1].sequence if found else 0):
        found.append(message)
    return found


async def empty(cluster):
    await cluster.stop(*SERVICES)
    await cluster._broker.stop()
    await cluster.open()


async def test_a_restored_log_is_the_same_and_only_unfinished_work_goes_on(cluster, model, jurat, monkeypatch):
    heard = []

    async def post(_endpoint, message_id, *_):
        heard.append(message_id)
        return 200, None

    monkeypatch.setattr(Endpoint, "post", post)
    await cluster.client.create_webhook("https://hooks.example/", types=["execution.finished"])
    deleted, _ = await cluster.run(project(cases(2)))
    await cluster.client.delete(deleted.id)
    kept, slots = await cluster.run(project(cases(1), context="long " * 60_000, triggers=["bot"]))
    while len(await cluster.events(DeliveryAttempted)) < 2:
        await asyncio.sleep(0.02)
    await cluster.stop("runner", "importer")
    unfinished = await cluster.launch(project(cases(1)))
    await cluster.log.inbox.client.request(subjects.inbox("ci"), b"no event")
    saved = await asyncio.to_thread(jurat.json, "backup", "b")
    assert (jurat.folder / "b").stat().st_mode & 0o777 == 0o600
    assert (saved["inbox"], saved["blob_chunks"] > 0, saved["events"] < saved["last_sequence"]) == (1, True, True)
    before, calls = (await stored(cluster.log.stream))[: saved["events"]], len(model.calls("agent"))

    await empty(cluster)
    assert await asyncio.to_thread(jurat.json, "restore", "b") == saved
    assert await stored(cluster.log.stream) == before
    assert (await cluster.log.stream.api("CONSUMER.INFO.JURAT_EVENTS.judge", {}))["num_pending"] <= 1
    await cluster.start()
    assert (await cluster.wait(unfinished)).verdict == "pass"
    assert await cluster.slots(kept.id) == slots
    await eventually(lambda: len(heard) >= 3)
    assert len(heard) == len(set(heard)) == 3
    assert len(model.calls("agent")) == calls + 1
    assert [rejected.sender for rejected in await cluster.events(EventRejected)] == ["ci"]


async def test_an_interrupted_restore_is_fenced_off_and_can_be_finished(idle, model, jurat, monkeypatch):
    async def interrupted(stream, window):
        await write(stream, window[: len(window) // 2])
        raise InterruptedError

    await keys.save(idle.log, KeyRequest(name="first", role="admin"), FIRST_KEY)
    write = restore._write_window
    monkeypatch.setattr(restore, "_write_window", interrupted)
    with pytest.raises(InterruptedError):
        await backups.restore_file(FIXTURE)
    half = await stored(idle.log.stream)
    await idle.start("runner", "judge", "scheduler", "verdict", "importer", "projector")
    refused = await asyncio.to_thread(jurat, "backup", "b")
    assert "half restored" in refused.stderr
    assert await stored(idle.log.stream) == half != []
    assert not model.calls("agent")

    await asyncio.to_thread(jurat.json, "restore", FIXTURE)
    await idle.start("api")
    launches = await idle.events(ExecutionLaunched)
    assert [(await idle.wait(launch.execution)).verdict for launch in launches[1:]] == ["pass"] * 2
    assert len(model.calls("agent")) == 1
    assert (await keys.authenticate(idle.log, FIRST_KEY, None)).role == "admin"
    with pytest.raises(Conflict, match="not empty"):
        await backups.restore_file(FIXTURE)


async def test_a_restore_is_refused_while_services_work(cluster):
    with pytest.raises(Conflict, match="stop them"):
        await backups.restore_file(FIXTURE)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-3], "cut short"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (lambda data: data.replace(b"backup 1", b"backup 2", 1), "upgrade"),
        (lambda data: b"", "not a Jurat backup"),
    ],
)
async def test_a_bad_file_is_refused_before_anything_is_written(idle, tmp_path, spoil, cause):
    (tmp_path / "b").write_bytes(spoil(FIXTURE.read_bytes()))
    with pytest.raises(Refusal, match=cause):
        await backups.restore_file(tmp_path / "b")
    assert await idle.log.head() == 0


def test_a_home_is_restored_checked_and_saved_with_nats_alone(jurat):
    restored = jurat.json("restore", FIXTURE)
    findings = jurat.json("doctor", code=1, OPENAI_API_KEY="")["data"]
    assert {(f["check"], "OPENAI_API_KEY" in f["found"]) for f in findings if f["status"] == "problem"} == {
        ("models", True)
    }
    login = json.loads((jurat.home / "credentials.json").read_text())["nats_local"]
    saved = jurat.json("backup", "b", JURAT_NATS_URL=f"nats://local:{login}@127.0.0.1")
    assert saved | {"checksum": ""} == restored | {"checksum": ""}
    assert not (jurat.home / "postgres").exists()
    assert not jurat.processes()


async def test_the_doctor_names_what_is_wrong_and_pays_for_no_call_unasked(cluster, model, monkeypatch):
    async def problems(call=False):
        return [f.found for f in await run_checks([], call) if f.status == "problem"]

    await cluster.apply(project(cases(1)))
    monkeypatch.delenv("JURAT_PROGRAMS")
    assert await problems() == []
    assert not model.calls("agent")
    config = (await stream_info(cluster.log.stream))["config"]
    await cluster.log.stream.api("STREAM.UPDATE.JURAT_EVENTS", config | {"discard": "old"})
    await cluster.stop("judge")
    assert await problems(call=True) == ["JURAT_EVENTS may drop old messages", "no judge answers"]
    assert (len(model.calls("agent")), len(model.calls("judge"))) == (1, 1)


async def test_the_doctor_checks_the_models_of_every_project(cluster, monkeypatch):
    await cluster.apply({"project": "support", **project(cases(1))})
    monkeypatch.delenv("OPENAI_API_KEY")
    found = [f.found for f in await run_checks([], False) if (f.check, f.status) == ("models", "problem")]
    assert [text.rpartition("used by ")[2] for text in found] == [
        "the agent bot of the project support)",
        "the experiment exp of the project support)",
    ]


async def test_the_doctor_asks_the_container_engine_once_an_experiment_has_an_image(cluster, monkeypatch, tmp_path):
    async def found(setting):
        monkeypatch.setenv("JURAT_CONTAINERS", setting)
        async with connect_nats() as nats:
            return [f"{finding.status}: {finding.found}" async for finding in environment.containers(nats)]

    assert await found("local") == []
    await cluster.apply(project(cases(1), script("print(1)"), workspace={"image": "localhost/absent"}))
    monkeypatch.setenv("PATH", str(tmp_path))
    needs = "problem: `workspace.image` needs a container engine: {} (used by the experiment exp)".format
    assert await found("local") == [needs("install docker or podman")]
    for name, line in {"docker": "echo no daemon >&2; exit 1", "podman": "exit 0"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}")
        (tmp_path / name).chmod(0o700)
    assert await found("docker") == [needs("docker does not answer: no daemon")]
    assert await found("local") == ["ok: podman answers"]
    assert await found("off") == ["unchecked: the experiment exp has an image, and JURAT_CONTAINERS is 'off' here"]


async def test_a_deletion_during_a_backup_leaves_no_execution_with_runs_missing(cluster, tmp_path, monkeypatch):
    async def deleting_midway(stream, after, kind, put):
        if kind == archive.Kind.BLOB:
            await cluster.client.delete(execution.id)
        return await copy(stream, after, kind, put)

    execution, _ = await cluster.run(project(cases(1)))
    copy = backup._copy_to_end
    monkeypatch.setattr(backup, "_copy_to_end", deleting_midway)
    await backups.save_file(tmp_path / "b")
    await empty(cluster)
    await backups.restore_file(tmp_path / "b")
    assert await cluster.log.has(subjects.execution(execution.id, "deleted"))
    await cluster.start("verdict")
    async with asyncio.timeout(10):
        while await cluster.log.has(subjects.runs(execution.id, ">")):
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("runs", [3, 30])
async def test_few_or_many_runs_are_erased_though_two_try_at_once_and_no_other_is(idle, runs):
    for run in ("kept-0", *(f"gone-{slot}" for slot in range(runs)), "kept-1"):
        await idle.log.append(RunStarted(at=now(), run_id=run, attempt=1))
    await asyncio.gather(erase_execution(idle.log, "gone"), erase_execution(idle.log, "gone"))
    assert [started.run_id for started in await idle.events(RunStarted)] == ["kept-0", "kept-1"]
