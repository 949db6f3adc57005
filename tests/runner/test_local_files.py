"""A version runs the content that it pinned, and a file that is missing is not the agent's fault."""

import asyncio
import os
import py_compile
import sys

import pytest

from jurat_client import ApplyRequest, Client
from jurat_domain.refusals import Refusal
from tests.runner.support import command
from tests.support.cluster import ADMIN_KEY
from tests.support.projects import BOT, checked, project
from tests.support.waiting import eventually

HERE = "from pathlib import Path; here = Path(__file__).parent\n"


def program(cluster, code, *arguments):
    (cluster.folder / "agent.py").write_text(HERE + code)
    return command([sys.executable, *(arguments or ["./agent.py"])])


async def version_and_answer(cluster, agent):
    slot = await cluster.run_one(project(checked(), agent))
    assert slot.status == "completed", slot.message
    return slot.agent_version, (await cluster.record(slot))[-1].text


@pytest.mark.parametrize("arguments", [["./agent.py"], ["-m", "agent"]])
async def test_an_edited_module_runs_in_spite_of_its_bytecode(cluster, tmp_path, arguments):
    agent = program(cluster, "import words; print(words.WORD)", *arguments)
    for version, word in enumerate(["one", "two"], start=1):
        (tmp_path / "words.py").write_text(f"WORD = {word!r}")
        os.utime(tmp_path / "words.py", (1e9, 1e9))
        assert await version_and_answer(cluster, agent) == (version, word)
        py_compile.compile(tmp_path / "words.py")


@pytest.mark.parametrize(
    ("name", "more", "versions"),
    [("prompt.txt", {}, [1, 2]), ("prompt.txt", {"sources": ["agent.py"]}, [1, 1]), (".env", {}, [1, 1])],
)
async def test_a_file_that_is_read_on_import_is_read_again_after_an_edit(cluster, tmp_path, name, more, versions):
    program(cluster, f"TEXT = (here / {name!r}).read_text()\ndef run(prompt): return TEXT")
    agent = {"id": "a", "kind": "python", "function": "agent:run", "python": sys.executable, **more}
    for version, word in zip(versions, ["one", "two"], strict=True):
        (tmp_path / name).write_text(word)
        assert await version_and_answer(cluster, agent) == (version, word)


async def test_what_an_agent_writes_beside_itself_is_no_change_until_a_person_edits_it(cluster, tmp_path):
    code = """import os, sqlite3
for name in ("agent.log", "anything.txt", "cache.json", f"reply-{os.getpid()}"):
    print("more", file=open(here / name, "a"))
(here / "n.txt").write_text(str(os.getpid()))
sqlite3.connect(here / "shop.db", isolation_level=None).execute(f"create table t{os.getpid()} (a)")
print("done")"""
    (tmp_path / "cache.json").write_text("{}")
    (tmp_path / "n.txt").write_text("0")
    file = project(checked(), program(cluster, code), repetitions=2, concurrency=1)
    for version in (1, 1, 2, 2):
        execution, slots = await cluster.run(file)
        assert (execution.agents[0].version, execution.verdict) == (version, "pass"), slots
        if len((tmp_path / "agent.log").read_text().split()) == 4:
            (tmp_path / "anything.txt").write_text("edited")


async def test_an_edit_while_a_run_is_under_way_is_an_error(cluster, tmp_path):
    code = """import time
(here / "began").touch()
while not (text := (here / "prompt.txt").read_text()).endswith("new"): time.sleep(0.01)
print(text)"""
    (tmp_path / "prompt.txt").write_text("old")
    execution = await cluster.launch(project(checked(), program(cluster, code), repetitions=2, concurrency=1))
    await eventually((tmp_path / "began").exists)
    (tmp_path / "prompt.txt").write_text("new")
    await cluster.wait(execution)
    for slot in await cluster.slots(execution):
        assert slot.status == "error"
        assert "a source has changed since version 1: prompt.txt" in slot.message
    assert (await cluster.apply(project(checked(), program(cluster, code)))).agents[0].version == 2


async def test_nothing_that_jurat_writes_or_prints_makes_a_version(cluster, remote, tmp_path):
    file = remote.write(project(checked(), program(cluster, "print('hi')")))
    reports = ["--save", "base", "--junit", "j.xml", "--summary", "s.md", "--html", "r.html"]
    done = await asyncio.to_thread(remote, "run", file, *reports)
    (execution,) = [execution async for execution in cluster.client.executions()]
    listed = await asyncio.to_thread(remote, "experiments", "list")
    outputs = {"out.json": done.stdout, "list": listed.stdout, "err.txt": done.stderr}
    for path in (f"executions/{execution.id}/export", "experiments/exp/export", "runs", "agents", "verdicts"):
        outputs[path.replace("/", "-") + ".yaml"] = (await cluster.http.get(path)).raise_for_status().text
    for name, text in outputs.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "backup").write_bytes(b"jurat backup 1\n")
    await cluster.client.apply(tmp_path / file)
    agent = await cluster.client.agent("a")
    assert (agent.version, list(agent.sources.files)) == (1, ["agent.py"])


async def test_a_missing_script_is_refused_unless_a_workspace_may_provide_it(cluster, tmp_path):
    server = BOT | {"mcp_servers": {"s": {"command": "python3 ./nothere.py"}}}
    lines = ["python3 ./nothere.py", "python3 -u nothere.py", "node nothere.js", "./nothere"]
    for agent in [*map(command, lines), server]:
        with pytest.raises(Refusal, match=r"command: (\./)?nothere"):
            await cluster.apply(project(checked(), agent))
    (tmp_path / "files").mkdir()
    (tmp_path / "files/given.sh").write_text("echo hi")
    for script, workspace, status in [
        ("given.sh", "files", "completed"),
        ("made.sh", {"setup": "echo echo hi > made.sh"}, "completed"),
        ("nothere.sh", {"setup": "true"}, "error"),
    ]:
        slot = await cluster.run_one(project(checked(), command(f"sh ./{script}"), workspace=workspace))
        assert slot.status == status


async def test_what_is_found_missing_only_on_starting_is_an_error_but_a_broken_import_is_not(cluster):
    lines = [[sys.executable, "-m", "nothere"], ["sh", "-c", "sh nothere.sh"], ["sh", "/nothere.sh"]]
    lines.append(program(cluster, "import nothere", "-m", "agent")["command"])
    _, slots = await cluster.run(project(checked(), *(command(c, f"a{n}") for n, c in enumerate(lines))))
    assert [slot.status for slot in slots] == ["error", "error", "error", "failed"]


async def test_a_missing_script_in_after_is_an_error_unless_it_was_up_to_the_agent(cluster):
    cases = [
        ("error", "Go", {"after": f"{sys.executable} ./nothere.py"}),
        ("error", "Go", {"after": "true && sh nothere.sh"}),
        ("error", "Go", {"after": "no-such-program -q"}),
        ("completed", "Write hello.sh.", {"after": "sh hello.sh"}),
        ("completed", "Go", {"setup": "echo Write hello.sh > TASK.md", "after": "sh hello.sh"}),
        ("completed", "Go", {"setup": "touch removed.sh", "after": "sh removed.sh"}),
        ("completed", "Go", {"after": ["false", "./built"]}),
        ("completed", "Go", {"after": "cat result.txt"}),
    ]
    scenarios = [
        checked({"command_succeeded": "sh"}, id=f"s{n}", prompt=prompt, workspace=workspace)[0]
        for n, (_, prompt, workspace) in enumerate(cases)
    ]
    _, slots = await cluster.run(project(scenarios, command(["sh", "-c", "rm -f removed.sh; echo done"])))
    assert [slot.status for slot in slots] == [status for status, _, _ in cases]
    assert "there is no ./nothere.py" in slots[0].message


async def test_the_client_pins_files_as_the_command_does_and_the_api_refuses_them_unpinned(cluster, monkeypatch):
    (cluster.folder / "files").mkdir()
    agent = program(cluster, "print('one')")
    refused = await cluster.http.post("/apply", json={"agents": [agent]})
    assert (refused.status_code, "Client.apply" in refused.text) == (422, True)

    file = project(checked(), agent, workspace="files")
    request = ApplyRequest.model_validate(file | {"launch": {}})
    monkeypatch.chdir(cluster.folder)
    assert (await cluster.wait((await cluster.client.apply(request)).executions[0].id)).verdict == "pass"
    assert not (await cluster.apply(file)).agents[0].changed
    program(cluster, "print('two')")
    with Client(cluster.url, ADMIN_KEY) as client:
        assert (await asyncio.to_thread(client.apply, request)).agents[0].version == 2


async def test_the_api_refuses_a_literal_key(cluster):
    key = "sk-proj-" + "Ab3dEf6h" * 5
    refused = await cluster.http.post("/apply", json={"agents": [command("bot") | {"env": {"OPENAI_API_KEY": key}}]})
    assert (refused.status_code, "${secret:NAME}" in refused.text, key in refused.text) == (422, True, False)
    assert key.encode() not in await cluster.stored_bytes()
