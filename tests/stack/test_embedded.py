"""The command with the stack that it starts itself."""

import asyncio
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import asyncpg
import httpx
import jsonschema
import nats
import psutil
import pytest
import yaml

from tests.support.command import JURAT
from tests.support.model import quote_the_agent, verdict
from tests.support.projects import cases, checked, project, script
from tests.support.waiting import alive, until


def test_the_starter_project_runs_and_leaves_no_process(jurat):
    assert jurat("init").returncode == 0
    (execution,) = jurat.json("run")["data"]

    assert (execution["verdict"], execution["counts"]["passed"]) == ("pass", 2)
    assert until(lambda: not jurat.processes())
    assert jurat("init").returncode == 2
    jsonschema.validate(yaml.safe_load((jurat.folder / "jurat.yaml").read_text()), jurat.json("schema"))


def test_the_demo_catches_the_agent_that_only_claims(jurat):
    demo = Path(__file__).parents[2] / "examples/refunds/demo.py"
    done = subprocess.run([sys.executable, demo], env=jurat.env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    words = " ".join(done.stdout.split())
    assert [text for text in ("careful@1 ✓ pass", "hasty@1 ◐ partial", "Caught: hasty") if text not in words] == []


def test_a_bad_file_is_named_with_field_and_cause_and_changes_nothing(jurat):
    done = jurat("run", jurat.write(yaml.dump(project(cases(1, time_limt=5))), "bad.yaml"))

    assert done.returncode == 2
    assert "bad.yaml:" in done.stderr
    assert "experiments[0].scenarios[0].time_limt: unknown key; did you mean 'time_limit'?" in done.stderr
    assert not jurat.home.exists()


def test_killing_everything_halfway_loses_nothing(jurat, model):
    model.agent = lambda request: asyncio.sleep(0.03, request.text)
    jurat.env["JURAT_ACK_WAIT"] = "2"
    running = jurat.start("run", jurat.write(project(cases(200), concurrency=8)))
    until(lambda: len(model.calls("judge")) >= 80, 60)
    for process in jurat.processes():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    jurat.finish(running)

    (halfway,) = jurat.json("executions", "list")["data"]
    calls = len(model.requests)
    assert (halfway["status"], jurat.json("executions", "show", halfway["id"])["status"]) == ("running", "running")
    assert halfway["counts"]["passed"] >= 80 - 8
    assert len(model.requests) == calls, "a command that only reads started work"

    assert jurat.json("executions", "wait", halfway["id"])["counts"]["passed"] == 200
    assert 400 <= len(model.requests) <= 400 + 8 + 1, "only the calls under way, and the judge's trial call, are extra"


def hanging(jurat):
    pid = jurat.folder / "pid"
    agent = script(
        f"import os, time; print('begun', flush=True); open('{pid}', 'w').write(str(os.getpid())); time.sleep(600)"
    )
    running = jurat.start("run", jurat.write(project(checked(), agent, repetitions=50, concurrency=1)))
    return running, int(until(lambda: pid.exists() and pid.read_text(), 60))


def test_a_killed_command_leaves_no_process(jurat):
    running, agent = hanging(jurat)
    running.kill()
    jurat.finish(running)

    assert until(lambda: not jurat.processes() and not alive(agent))


def test_ctrl_c_cancels_cleanly(jurat):
    running, agent = hanging(jurat)
    running.send_signal(signal.SIGINT)
    done = jurat.finish(running)

    (execution,) = json.loads(done.stdout)["data"]
    assert (done.returncode, execution["status"], execution["counts"]["unjudged"]) == (3, "cancelled", 50)
    assert not alive(agent)
    assert jurat.json("runs", "events", f"{execution['id']}-0")["data"][-1]["text"] == "begun"


def test_two_runs_on_one_home_each_use_their_own_keys(jurat, model):
    model.agent = lambda request: request.headers["Authorization"]
    runs = [
        jurat.start("run", jurat.write(project(checked({"contains": key})), f"{key}.json"), OPENAI_API_KEY=key)
        for key in ("first", "second")
    ]

    assert [jurat.finish(run).returncode for run in runs] == [0, 0]


def test_a_terminal_shows_why_an_evaluation_failed_and_no_escape_of_the_agents(jurat, model):
    model.agent = lambda _: "Fine \x1b]0;owned\x07 [bold]"
    model.judge = lambda request: (
        verdict("no", ["Fine \x1b]0;owned\x07 [bold]"]) if "Question 1" in request.text else quote_the_agent(request)
    )
    screen, terminal = pty.openpty()
    command = [JURAT, "run", jurat.write(project(cases(2)))]
    env = jurat.env | {"COLUMNS": "120", "PYTHONIOENCODING": "ascii"}
    process = subprocess.Popen(command, cwd=jurat.folder, env=env, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk

    assert process.wait() == 1
    assert all(part in shown.decode() for part in ("case-1", "I say no.", "owned", "[bold]", "1 of 2 passed"))
    assert b"\x1b]0;" not in shown


def test_a_stack_that_is_up_is_closed_to_strangers_durable_and_restarts_what_dies(jurat):
    async def strangers(ports):
        with pytest.raises(nats.errors.Error):
            await nats.connect(
                f"nats://127.0.0.1:{ports['nats']}",
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
            )
        with pytest.raises(asyncpg.InvalidPasswordError):
            await asyncpg.connect(f"postgresql://jurat:guess@127.0.0.1:{ports['postgres']}/postgres")

    with jurat.up() as env:
        assert httpx.get(f"{env['JURAT_URL']}/v1/executions").status_code == 401
        asyncio.run(strangers(json.loads((jurat.home / "ports.json").read_text())))
        assert json.loads((jurat.home / "nats.conf").read_text())["jetstream"]["sync_interval"] == "always"
        for name in ("nats", "postgres"):
            os.kill(int((jurat.home / f"logs/{name}.pid").read_text().split()[0]), signal.SIGKILL)
        assert jurat.json("run", jurat.write(project(cases(2))), **env)["data"][0]["verdict"] == "pass"
        for way in (env, {}):
            refused = jurat("run", jurat.write(project(cases(2))), JURAT_PROGRAMS="sandboxed", **way)
            assert (refused.returncode, "restart it with sandboxed" in refused.stderr) == (2, True)

    assert until(lambda: not jurat.processes())
    assert jurat("env").returncode == 2
