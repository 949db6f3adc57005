"""A sandboxed program sees what it needs, and changes only its own folder."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import psutil
import pytest

from jurat_domain.refusals import Refusal
from jurat_runner.attempt import Ended
from jurat_runner.environments.bubblewrap import Bubblewrap
from tests.runner.support import command, shell
from tests.support.projects import checked, project, script
from tests.support.waiting import eventually


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture(scope="module")
def bwrap():
    try:
        Bubblewrap().working()
    except Ended as reason:
        pytest.skip(str(reason))


@pytest.fixture
async def boxed(bwrap, idle, monkeypatch, tmp_path):
    monkeypatch.setenv("JURAT_PROGRAMS", "sandboxed")
    monkeypatch.setenv("JURAT_HOME", str(tmp_path / "home"))
    write(tmp_path / "home/credentials.json", "THE-KEY")
    write(tmp_path / "home/credentials.lock", "")
    await idle.start()
    return idle


async def answers(cluster, *agents):
    _, slots = await cluster.run(project(checked({"not_contains": "THE-EXPECTATION"}), *agents))
    assert {slot.status for slot in slots} == {"completed"}, [slot.message for slot in slots]
    return [(await cluster.record(slot))[-1].text for slot in slots]


async def test_it_reads_its_sources_and_named_files_and_nothing_beside_them(boxed, tmp_path):
    for name in ("pinned", "named", "listed", "other"):
        (tmp_path / name).write_text(f"{name} ")
    line = f"cd {tmp_path}; cat pinned named listed other jurat.json home/*; true"

    assert await answers(boxed, shell(line, str(tmp_path / "named"), sources=["pinned"], readable=["listed"])) == [
        "pinned named listed"
    ]


async def test_by_default_it_reads_the_project_but_for_secrets_and_evaluations(boxed, tmp_path):
    shown = ["app/empty.txt", "app/main.sh", "app/prompt.txt", "helper.py", "node_modules/a/index.js"]
    hidden = [".env", "app/.env.local", "app/base.json", "cases.csv"]
    for name in shown + hidden:
        write(tmp_path / name, "" if "empty" in name else "x")
    (tmp_path / "app/base.json").write_text('{"format":"jurat-results"}')
    (tmp_path / "app/main.sh").write_text("cd $1/.. && find . -type f | cut -c3- | sort")
    agent = command("sh app/main.sh ./app")

    assert await answers(boxed, agent) == ["\n".join(shown)]


async def test_folders_of_sources_count_as_one_path_unless_they_hold_something_else(boxed, tmp_path):
    for name in [*(f"app/many/{n % 2}/{n}.py" for n in range(1001)), "app/mixed/a.py", "app/mixed/b.txt", "far.py"]:
        write(tmp_path / name, name)
    (tmp_path / "app/linked").mkdir()
    (tmp_path / "app/linked/link.py").symlink_to("../../far.py")
    caches = ["many/0/__pycache__/0.x.pyc", "many/1/__pycache__/1.x.pyc", "old/__pycache__/answers.x.pyc"]
    for name in (*caches, "old/c.py"):
        write(tmp_path / "app" / name, "")
    line = f"cd {tmp_path}/app; echo $(ls many/*/*.py | wc -l) $(ls mixed) $(ls old) $(cat linked/link.py)"

    assert await answers(boxed, shell(line, sources=["app/**/*.py"])) == ["1001 a.py c.py far.py"]


async def test_the_home_and_the_project_file_stay_hidden_in_a_folder_that_is_shown(boxed, tmp_path):
    (tmp_path / "data").write_text("data")
    for home in (".jurat", "nested/project/.jurat"):
        write(tmp_path / home / "credentials.json", "A-KEY")
    line = f"cd {tmp_path}; cat data jurat.json home/* .jurat/* nested/*/.jurat/*; true"
    folder, pinned = shell(line, sources=["data"], readable=["."]), shell(line, id="b", sources=["data", "[dh]*"])

    assert await answers(boxed, folder, pinned) == ["data", "data"]
    with pytest.raises(Refusal, match="matches no file"):
        await answers(boxed, shell(line, sources=["home/credentials.json"]))


async def test_it_writes_only_to_its_folder_and_a_private_tmp_and_home(boxed, tmp_path):
    (data := tmp_path / "data").mkdir()
    name = uuid4().hex
    line = f"for d in . /tmp ~ / {data}; do test -e $d/{name} && echo old; touch $d/{name} && echo y || echo n; done"
    agents = [shell(f"{line}; grep CapEff /proc/self/status", id=id, readable=[str(data)]) for id in "ab"]

    for answer in await answers(boxed, *agents):
        assert answer.split() == [*"yyynn", "CapEff:", "0" * 16]
    assert not any(Path(folder, name).exists() for folder in ("/tmp", os.environ["HOME"], data))


async def test_other_runs_and_processes_are_out_of_sight(boxed):
    await boxed.launch(project(checked(), shell("sleep 600.25", id="other"), id="other"))
    await eventually(lambda: sleeping("600.25"))
    (answer,) = await answers(boxed, shell("ls ../.. | wc -l; echo /proc/[0-9]*; env | grep -c JURAT_NATS; true"))

    assert answer.split() == ["1", "/proc/1", "/proc/2", "0"]


async def test_it_has_the_network_only_if_its_definition_says_so(boxed):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; print(socket.socket().connect_ex(('localhost', {server.getsockname()[1]})) == 0)"

        assert await answers(boxed, script(code), script(code, id="b", network=True)) == ["False", "True"]


async def test_interpreters_find_their_packages(boxed, tmp_path):
    await asyncio.to_thread(subprocess.run, [sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"])
    (next(tmp_path.glob("env/lib/*/site-packages")) / "mine.py").write_text("print('ok')")
    (tmp_path / "tool").write_text(f"#!{tmp_path}/env/bin/python\nimport mine")
    (tmp_path / "tool").chmod(0o755)
    commands = [["./tool"], ["./env/bin/python", "-m", "mine"], ["python3", "-c", "import ssl; print('ok')"]]
    commands += [["node", "-p", "'ok'"]] if shutil.which("node") else []
    agents = [command(line, f"a{n}") for n, line in enumerate(commands)]

    assert set(await answers(boxed, *agents)) == {"ok"}


async def test_each_ending_keeps_its_meaning(boxed):
    missing = command("no-such", "missing")
    lines = ["exit 75", "kill -SEGV $$", "echo 'bwrap: execvp x: No such file' >&2; exit 1"]
    _, slots = await boxed.run(project(checked(), missing, *(shell(s, id=f"a{n}") for n, s in enumerate(lines))))

    assert [slot.status for slot in slots] == ["error", "error", "failed", "failed"]
    assert "no-such" in slots[0].message
    assert "was killed: Segmentation fault" in slots[2].message


def sleeping(seconds):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", seconds]]


async def test_nothing_outlives_a_run_whether_it_ends_or_hangs(boxed):
    line = "env -i setsid sleep 600.5 & echo begun"
    _, slots = await boxed.run(project(checked(time_limit=2), shell(line), shell(f"{line}; wait", id="hung")))

    assert [slot.status for slot in slots] == ["completed", "time_limit"]
    assert (await boxed.record(slots[1]))[-1].text == "begun"
    await eventually(lambda: not sleeping("600.5"))


@pytest.mark.parametrize("cause", ["install bubblewrap", "No permissions to create new namespace"])
async def test_a_sandbox_that_cannot_start_halts_the_execution(idle, monkeypatch, tmp_path, cause):
    if "namespace" in cause:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {cause}' >&2; exit 1")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("JURAT_PROGRAMS", "sandboxed")
    monkeypatch.setenv("PATH", str(tmp_path))
    await idle.start()
    execution, _ = await idle.run(project(checked(), script(f"open('{tmp_path}/ran', 'w')")))

    assert execution.status == "halted"
    assert cause in execution.reason
    assert not (tmp_path / "ran").exists()


def test_a_server_refuses_to_run_programs_unconfined(jurat):
    done = jurat("serve", "runner", JURAT_PROGRAMS="unconfined")

    assert done.returncode == 2
    assert "sandboxed" in done.stderr


def test_one_setting_turns_it_on_locally(bwrap, jurat):
    agent = shell(f"test -e {jurat.home}/credentials.json || echo hidden", readable=[str(jurat.folder)])
    file = jurat.write(project(checked({"equals": "hidden"}), agent))

    assert jurat.json("run", file, JURAT_PROGRAMS="sandboxed")["data"][0]["verdict"] == "pass"


async def test_a_check_is_confined_too_and_the_agent_cannot_read_it(boxed, tmp_path):
    write(tmp_path / "other.txt", "private")
    write(tmp_path / "bot.sh", f"cat {tmp_path}/v* > seen; echo Done")
    seen = "[os.listdir(), (run.workspace / 'seen').read_text()]"
    code = f"import os\ndef sees(run): return dict(passed=True, reason={seen})"
    write(tmp_path / "verify.py", code)
    check = {"python": "verify:sees", "interpreter": sys.executable}
    slot = await boxed.run_one(project(checked(check), command("sh ./bot.sh")))

    assert slot.evaluation_results[0].reasoning == '[["verify.py"], ""]'
