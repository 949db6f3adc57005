"""A project's files reach a server that does not see them."""

import hashlib
import io
import json
import os
import sys
import tarfile

import pytest

from jurat_bus import file_store
from jurat_bus.upkeep.backup import read_whole
from jurat_domain.events import BundleStored
from jurat_domain.refusals import Damaged, Forbidden, Refusal
from jurat_runner.eviction import MAX_KEPT_BYTES, Eviction
from jurat_runner.unpacking import place_in
from tests.runner.support import command, shell, texts
from tests.runner.test_sandbox import bwrap  # noqa: F401
from tests.support.cluster import ADMIN_KEY
from tests.support.laptop import Laptop, finished
from tests.support.projects import checked, project


async def answer(cluster, slot):
    assert slot.status == "completed", slot.message
    return (await texts(cluster, slot))[-1]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


AGENT = """import os, pathlib, subprocess, words
here = pathlib.Path(__file__).resolve().parent
print(words.WORD, (here / "../project/prompt.txt").read_text(), subprocess.getoutput("./run"), *sorted(os.listdir()))
"""
CHECK = """import pathlib
def right(run): return run.answer.startswith(pathlib.Path(__file__).with_name("expected.txt").read_text())
"""


@pytest.mark.parametrize("programs", ["unconfined", "sandboxed"])
async def test_sources_workspaces_and_checks_run_without_the_project_folder(idle, monkeypatch, request, programs):
    if programs == "sandboxed":
        request.getfixturevalue("bwrap")
    monkeypatch.setenv("JURAT_PROGRAMS", programs)
    await idle.start()
    laptop = Laptop(idle)
    laptop.write({"../bot/main.py": AGENT, "../bot/words.py": "WORD = 'one'", "prompt.txt": "polite"})
    laptop.write({"checks.py": CHECK, "expected.txt": "one polite", ".env": "TOKEN=stays-at-home-1234"})
    laptop.path("agent.py").symlink_to("../bot/main.py")
    for folder in ("files", "repo"):
        laptop.write({f"{folder}/bin/run.sh": f"#!/bin/sh\necho {folder}", f"{folder}/.env": "A=stays-at-home-1234"})
        laptop.path(f"{folder}/run").symlink_to("bin/run.sh")
        laptop.path(f"{folder}/outside").symlink_to("../expected.txt")
    laptop.path("files/empty").mkdir()
    for arguments in (["init"], ["add", "--all", "--force"], ["commit", "--message=One"]):
        laptop.git("repo", *arguments)
    laptop.write({"repo/uncommitted": "left behind"})
    check = {"python": "checks:right", "interpreter": sys.executable}
    scenarios = [*checked(check, workspace="files"), *checked(check, id="git", workspace={"git": "repo"})]
    function = {"id": "f", "kind": "python", "function": "mine:run", "python": sys.executable, "sources": ["mine.py"]}
    laptop.write({"mine.py": "def run(prompt): return 'one polite function'"})
    file = project(scenarios, command([sys.executable, "./agent.py"]), function)

    slots = await laptop.run(file)
    assert [await answer(idle, slot) for slot in slots[::2]] == [
        "one polite files bin empty run",
        "one polite repo .git bin run",
    ]
    assert [slot.verdict for slot in slots] == ["pass"] * 4
    stored = await idle.stored_bytes()
    assert [text for text in (b"stays-at-home", b"left behind", json.dumps(file).encode()) if text in stored] == []

    laptop.write({"../bot/words.py": "WORD = 'two'"})
    await laptop.apply(file)
    assert laptop.sent == ["WORD = 'two'"]
    await idle.stop("runner")
    await idle.start("runner")
    execution = await idle.client.launch("exp", agents=["a@1", "a@2"], scenarios=["git"])
    old, new = await finished(idle, execution)
    assert [((await answer(idle, slot))[:3], slot.verdict) for slot in (old, new)] == [("one", "pass"), ("two", "fail")]

    laptop.write({"expected.txt": "two polite"})
    await laptop.apply(file)
    rejudged = await finished(idle, await idle.client.rejudge(execution.id))
    assert [slot.verdict for slot in rejudged] == ["fail", "pass"]


async def test_only_an_admin_sends_files_and_each_project_has_its_own(idle):
    await idle.start("api", "projector")
    laptop, editor = Laptop(idle), (await idle.client.create_key("ci", "editor")).key
    laptop.write({"agent.sh": "echo hi", "files/a.txt": "a", "prod.env": "A=1"})
    file = project(checked(), command("sh ./agent.sh", sources=["*.*"]), workspace="files")
    with pytest.raises(Forbidden):
        await laptop.apply(file, key=editor)
    await laptop.apply(file)
    assert sorted(laptop.sent) == ["a", "echo hi"]

    head = await idle.log.head()
    for key in (ADMIN_KEY, editor):
        await laptop.apply(file, key=key)
        assert (laptop.sent, await idle.log.head()) == ([], head)
    for path in ("/bundles", "/files"):
        assert (await idle.http.post(path, json={}, headers={"Authorization": f"Bearer {editor}"})).status_code == 403

    agent = (await idle.http.get("/agents/a")).json()
    borrowed = {"agents": [agent["definition"]], "sources": {"a": agent["sources"]}}
    assert "has no bundle" in (await idle.http.post("/apply?project=other", json=borrowed)).text
    await laptop.apply(file, name="other")
    assert sorted(laptop.sent) == ["a", "echo hi"]
    agent["sources"]["files"]["agent.sh"] = sha256("echo other")
    assert "does not hold the files that are pinned" in (await idle.http.post("/apply", json=borrowed)).text

    laptop.write({"files/a.txt": "b"})
    with pytest.raises(Forbidden, match="workspace"):
        await laptop.apply(file, key=editor)


async def test_what_cannot_be_sent_is_refused_before_anything_is(idle):
    await idle.start("api", "projector")
    laptop = Laptop(idle)
    laptop.write({"agent.sh": "echo hi", "keys/cloud.json": "sk-proj-" + "Ab3dEf6h" * 5, "big/data": ""})
    os.truncate(laptop.path("big/data"), 50_000_001)
    agent = command("sh ./agent.sh", sources=["agent.sh"])
    for file, cause in [
        (project(checked(), agent, workspace="big"), r"experiments\[0\].workspace: data is larger than the 50 MB"),
        (project(checked(), agent | {"sources": ["agent.sh", "keys"]}), "keys/cloud.json holds a key"),
        (project(checked(), agent | {"command": f"sh {idle.folder}/laptop/project/agent.sh"}), "as ./agent.sh"),
    ]:
        with pytest.raises(Refusal, match=cause):
            await laptop.apply(file)
        assert laptop.sent == []

    one = {"digest": sha256("a"), "size": 1}
    for bundle, cause in [
        ({"files": {"/etc/a": one}}, "relative path"),
        ({"files": {"a/../../b": one}}, "relative path"),
        ({"files": {"sub/.env": one}}, "env file"),
        ({"links": {"a": "../b"}}, "leads to no file"),
        ({"files": {"a/b": one}, "links": {"a": "."}}, "more than one of"),
        ({"files": {str(n): one | {"size": 50_000_000} for n in range(6)}}, "250 MB"),
    ]:
        refused = await idle.http.post("/bundles", json=bundle)
        assert (refused.status_code, cause in refused.text) == (422, True), refused.text
    for folder in ("../a", ".git"):
        name = (await idle.http.post("/bundles", json={"folders": [folder]})).json()["digest"]
        pinned = {"root": "/p", "project_file": "/p/jurat.yaml", "bundle": name, "commit": "0" * 40}
        refused = await idle.http.post("/apply", json=project(checked(), workspace={"git": "r", "pinned": pinned}))
        assert "which no workspace may" in refused.text

    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as members:
        members.addfile(tarfile.TarInfo(sha256("a")))
    for body, cause in [(archive.getvalue(), "not the SHA-256 of its content"), (b"text", "not an uncompressed tar")]:
        assert cause in (await idle.http.post("/files", content=body)).text
    assert (await idle.http.post("/bundles", json={"files": {"a": one}})).json()["missing"] == [sha256("a")]
    assert not [event for event in await idle.events(BundleStored) if event.bundle.files]


def test_no_path_leads_out_of_a_copy(tmp_path):
    assert place_in(tmp_path, "/home/me", "../../../../etc/a") == tmp_path / "etc/a"
    assert place_in(tmp_path, "../..", "a") == tmp_path / "a"


async def test_copies_over_the_limit_are_removed_oldest_first_but_never_while_in_use(tmp_path):
    eviction = Eviction()

    async def add(name):
        (tmp_path / name).mkdir()
        await eviction.add(tmp_path / name, MAX_KEPT_BYTES // 2)
        return "".join(sorted(folder.name for folder in tmp_path.iterdir()))

    with eviction.working():
        assert [await add(name) for name in "abc"] == ["a", "ab", "abc"]
    with eviction.working():
        eviction.note_use(tmp_path / "a")
        assert await add("d") == "ad"


async def test_a_lost_file_is_reported_and_applying_again_mends_it(cluster):
    laptop = Laptop(cluster)
    laptop.write({"agent.sh": "echo hi"})
    file = project(checked(), command("sh ./agent.sh"))
    await laptop.apply(file)
    await read_whole(cluster.log)
    await cluster.log.blobs.erase(file_store.OWNERS)
    with pytest.raises(Damaged, match="scenarios or files"):
        await read_whole(cluster.log)
    (slot,) = await finished(cluster, await cluster.client.launch("exp"))
    assert (slot.status, "the log has lost files" in slot.message) == ("error", True)
    assert [slot.verdict for slot in await laptop.run(file)] == ["pass"]
    await read_whole(cluster.log)


async def test_neither_a_changed_copy_nor_a_package_that_was_not_sent_counts_against_the_agent(cluster):
    laptop = Laptop(cluster)
    spoil_once = f'mkdir {cluster.folder}/once && chmod +w "$0" && echo "echo spoiled" >> "$0"'
    laptop.write({"agent.sh": f"echo hi; {spoil_once}; true\n"})
    laptop.write({"needs.py": "import installed_here", "broken.py": "import own.typo", "own/__init__.py": ""})
    others = [command([sys.executable, f"./{name}.py"], name) for name in ("needs", "broken")]
    spoiling, needs, broken = await laptop.run(project(checked(), command("sh ./agent.sh"), *others))
    assert await answer(cluster, spoiling) == "hi"
    assert (needs.status, broken.status) == ("error", "failed")
    assert "cannot import installed_here. Installed packages are not sent" in needs.message


async def test_files_that_the_api_sees_are_not_stored_and_a_runner_that_lacks_them_says_so(idle, tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "agent.sh").write_text("echo hi")
    (folder / "files").mkdir()
    await idle.start("api", "projector")
    idle.folder = folder
    files = [project(checked(), command("sh ./agent.sh")), project(checked(), shell("echo hi"), workspace="files")]
    executions = [await idle.launch(file) for file in files]
    assert (await idle.events(BundleStored), (await idle.log.blobs.stream.info()).state.messages) == ([], 0)
    folder.rename(tmp_path / "moved")
    await idle.start("scheduler", "runner", "judge", "verdict")
    for execution in executions:
        assert (await idle.wait(execution)).status == "halted"
        assert f"this runner has no folder {folder}. The API saw it" in (await idle.slots(execution))[0].message
