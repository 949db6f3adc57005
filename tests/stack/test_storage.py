"""The embedded stack reports damage and a full disk, and repairs what it can."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from jurat_bus.broker import Broker
from jurat_bus.settings import BusSettings
from jurat_domain.refusals import Unavailable
from jurat_stack import seal
from jurat_stack.home import Home
from jurat_stack.nats import nats_server
from tests.support.command import Jurat
from tests.support.projects import checked, project, script
from tests.support.waiting import until

STREAM = "nats/jetstream/JURAT/streams/JURAT_EVENTS"
BLOCK = f"{STREAM}/msgs/1.blk"


@pytest.fixture
def home_at(tmp_path, monkeypatch):
    def home_at(name):
        monkeypatch.setenv("JURAT_HOME", str(tmp_path / name))
        return Home()

    return home_at


async def write_to_log(home):
    port = home.choose_ports().nats
    server = nats_server(home, port)
    server.start()
    broker = Broker(BusSettings(nats_url=home.nats_url()))
    try:
        await server.listening(port)
        log = await broker.open_log()
        await log.stream.js.publish("jurat.append.test", b"x" * 1000)
    finally:
        await broker.stop()
        await server.stop()


async def test_a_damaged_log_is_refused_before_nats_can_change_it(home_at, tmp_path):
    def copy(name):
        shutil.copytree(whole.path, tmp_path / name, copy_function=shutil.copy)
        return home_at(name)

    whole = home_at("whole")
    await write_to_log(whole)
    await write_to_log(copy("plain"))

    harms = [
        ("nats", shutil.rmtree, "is missing"),
        (STREAM, shutil.rmtree, "is missing"),
        (BLOCK, os.remove, "is missing"),
        (BLOCK, lambda path: os.truncate(path, 500), "was shortened"),
        (BLOCK, lambda path: path.write_bytes(path.read_bytes().replace(b"x", b"y")), "has changed"),
    ]
    for number, (name, harm, found) in enumerate(harms):
        home = copy(f"harmed-{number}")
        harm(home.path / name)
        with pytest.raises(Unavailable, match=f"{home.path / name} {found}.*jurat restore FILE.*--accept-loss"):
            await write_to_log(home)

    changed = (home.path / BLOCK).read_bytes()
    sealed_time = (whole.path / BLOCK).stat().st_mtime_ns
    os.utime(home.path / BLOCK, ns=(sealed_time, sealed_time))
    seal.require_intact(home)
    with pytest.raises(Unavailable, match="has changed"):
        seal.require_intact(home, thorough=True)
    assert (seal.set_aside(home) / BLOCK).read_bytes() == changed
    await write_to_log(home)

    accepted = home_at("harmed-3")
    seal.forget(accepted)
    seal.require_intact(accepted, thorough=True)

    used_by_0_1_0 = home_at("harmed-2")
    (used_by_0_1_0.path / "nats.conf").write_text('{"jetstream": {"store_dir": "nats"}}')
    await write_to_log(used_by_0_1_0)


def test_lost_credentials_are_named_and_the_rest_is_kept(home_at, caplog):
    home = home_at("home")
    file, before = home.path / "credentials.json", home.credentials
    assert not caplog.text

    file.write_text(json.dumps(before.model_dump() | {"webhook_key": 5}))
    assert home.credentials.model_dump(exclude={"webhook_key"}) == before.model_dump(exclude={"webhook_key"})
    assert (caplog.text.count("webhook signing key"), caplog.text.count("logins")) == (1, 0)
    assert before.admin_key in (home.path / "credentials.damaged").read_text()

    file.write_text("")
    for name in ("ports.json", "stack.json"):
        (home.path / name).write_text("{")
    assert (home.credentials.admin_key != before.admin_key, home.last_ports().api, home.running()) == (True, 0, None)
    assert all(part in caplog.text for part in (f"{file} is invalid", "admin key", "bus logins", "ports.json"))


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=200000000", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


def test_a_full_disk_pauses_the_work_and_costs_no_run(small_disk, tmp_path):
    jurat = Jurat(tmp_path, JURAT_HOME=str(small_disk / "home"), TMPDIR=str(small_disk), JURAT_ACK_WAIT="1")
    (tmp_path / "project").mkdir()
    began, full = tmp_path / "began", tmp_path / "full"
    code = f"""
import os, time
open({str(began)!r}, "w").close()
while not os.path.exists({str(full)!r}):
    time.sleep(0.01)
open("output", "wb").write(bytes(100_000))
print("done")"""
    file = jurat.write(project(checked(), script(code), repetitions=6, concurrency=3), "project/jurat.json")
    running = jurat.start("run", file)
    try:
        until(began.exists, 60)
        fill(small_disk)
        full.touch()
        assert any("Work is paused until 40 MB are free" in line for line in running.stderr)
        refused = jurat("executions", "list", JURAT_HOME=str(small_disk / "new"))
    finally:
        (small_disk / "filler").unlink(missing_ok=True)
        done = jurat.finish(running)

    assert (refused.returncode, "Jurat needs 80 MB" in refused.stderr) == (3, True)
    counts = json.loads(done.stdout)["data"][0]["counts"]
    assert (done.returncode, counts["passed"], counts["total"]) == (0, 6, 6)
    assert "work goes on" in done.stderr
