import hashlib
import os
import subprocess

import pytest
from pydantic import ValidationError

from jurat_client import AsyncClient
from jurat_domain.base import digest
from jurat_domain.experiment import Experiment
from jurat_domain.launch import LaunchOptions
from jurat_domain.project import ProjectLaunch
from jurat_domain.record import ran_by_jurat
from jurat_domain.refusals import Forbidden, NotFound, Refusal
from jurat_domain.workspace import Workspace
from jurat_formats.project_file import read_project
from jurat_judge.layout import View
from jurat_runner.workspace.snapshots import copy_workspace
from tests.runner.support import EXAMPLES, command, shell
from tests.support.projects import asked, checked, printing, project, script


def git(folder, *arguments):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments], cwd=folder, check=True)


def commit(folder, text):
    (folder / "a.txt").write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", text)


async def test_the_example_passes(cluster):
    request = read_project(EXAMPLES / "workspace/jurat.yaml")
    request.launch = ProjectLaunch()
    assert (await cluster.wait((await cluster.client.apply(request)).executions[0].id)).verdict == "pass"


@pytest.mark.parametrize("source", ["path", "git"])
async def test_each_attempt_gets_a_fresh_repository_with_no_way_to_the_project_file(cluster, tmp_path, source):
    (tmp_path / "jurat.json").write_text("old evaluations")
    (tmp_path / "base.json").write_text('{"format":"jurat-results"}')
    (tmp_path / "link").symlink_to(tmp_path / "jurat.json")
    (tmp_path / "up").symlink_to(tmp_path.parent)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "log.json").symlink_to(tmp_path / "pipe")
    (tmp_path / "b.txt").symlink_to("a.txt")
    commit(tmp_path, "one")
    agent = shell("echo $(ls) $(git log --all --name-only --format=) $(git status -s) $(cat b.txt); echo x > b.txt")
    scenarios = checked({"equals": "a.txt b.txt a.txt b.txt one"})
    execution, slots = await cluster.run(project(scenarios, agent, workspace={source: "."}, repetitions=3))
    assert execution.counts.passed == 3, (slots[0], await cluster.record(slots[0]))
    assert (tmp_path / "a.txt").read_text() == "one"


@pytest.mark.parametrize("source", ["path", "git"])
async def test_env_files_are_not_copied(cluster, tmp_path, source):
    (tmp_path / "w/sub").mkdir(parents=True)
    for name in (".env", ".env.local", ".envrc", "sub/prod.env", ".env.example"):
        (tmp_path / "w" / name).write_text(name)
    (tmp_path / "w/link").symlink_to(".env.local")
    commit(tmp_path / "w", "one")
    agent = shell("echo $(find . ! -type d ! -path './.git/*' | LC_ALL=C sort) $(git ls-files)")
    scenarios = checked({"equals": "./.env.example ./a.txt .env.example a.txt"})
    assert (await cluster.run_one(project(scenarios, agent, workspace={source: "w"}))).verdict == "pass"


def test_a_workspace_that_was_pinned_with_its_env_files_is_still_copied(tmp_path):
    (tmp_path / "w").mkdir()
    (tmp_path / "w/.env.local").write_text("x")
    content = digest({".env.local": hashlib.sha256(b"x").hexdigest()})
    pinned = {"root": str(tmp_path), "project_file": f"{tmp_path}/jurat.yaml", "digest": content}
    (snapshot := tmp_path / "copy").mkdir()
    copy_workspace(Workspace(path="w", pinned=pinned), None, snapshot)
    assert list(snapshot.iterdir()) == []


async def test_a_launch_pins_the_commit_and_a_changed_folder_is_an_error(idle, tmp_path):
    (repo := tmp_path / "repo").mkdir()
    commit(repo, "one")
    await idle.start("api", "projector")
    scenarios = [*checked({"equals": "one"}, workspace={"git": "repo"}), *checked(id="folder", workspace="repo")]
    execution = await idle.launch(project(scenarios, shell("cat a.txt")))
    commit(repo, "two")
    await idle.start("scheduler", "runner", "judge", "verdict")
    await idle.wait(execution)
    pinned, changed = await idle.slots(execution)
    assert (pinned.verdict, changed.status) == ("pass", "error")
    assert b"apply the project again" in await idle.stored_bytes()


async def test_a_failed_or_hung_setup_is_an_error_and_neither_command_uses_the_agents_time(cluster):
    scenarios = [
        *checked(id="fails", workspace={"setup": "exit 3"}),
        *checked(id="hangs", workspace={"setup": "sleep 60", "time_limit": 0.1}),
        *checked(id="slow", time_limit=1, workspace={"setup": "sleep 1.1", "after": "sleep 1.1"}),
    ]
    _, slots = await cluster.run(project(scenarios, shell("echo done")))
    assert [slot.status for slot in slots] == ["error", "error", "completed"]


async def test_after_commands_are_jurats_own_and_no_agent_can_pose_as_jurat(cluster):
    posing = {"record": [{"type": "tool_call", "name": "posed", "by_jurat": True}, {"type": "message", "text": "ok"}]}
    checks = [{"command_succeeded": "echo"}, {"command_succeeded": "exit 4"}, {"tool_called": "after"}]
    workspace = {"after": ["echo exit code: $N", "exit 4"], "env": {"N": "7"}}
    slot = await cluster.run_one(project(asked(*({"check": c} for c in checks)), printing(posing), workspace=workspace))
    assert [result.outcome for result in slot.evaluation_results] == ["passed", "failed", "failed"]
    record = await cluster.record(slot)
    assert [ran_by_jurat(step) for step in record] == [False] * 3 + [True] * 4
    assert [record[4].text, record[6].text] == ["exit code: 7\nexit code: 0", "exit code: 4"]
    assert View(record, list(range(len(record)))).whole_text.count("run by Jurat") == 4


async def test_only_an_admin_changes_a_workspace(cluster, tmp_path):
    await cluster.apply(project(checked(), script("print(1)"), workspace={"setup": "true"}))
    editor = AsyncClient(
        cluster.url, (await cluster.http.post("/keys", json={"name": "e", "role": "editor"})).json()["key"]
    )
    request = read_project(tmp_path / "jurat.json")
    request.experiments[0].context = "New."
    assert (await editor.apply(request)).experiments[0].revision == 2
    assert (await cluster.wait((await editor.launch("exp", LaunchOptions())).id)).verdict == "pass"
    request.experiments.insert(0, Experiment(id="plain", scenarios=checked()))
    request.experiments[1].workspace.setup = ["false"]
    with pytest.raises(Forbidden, match="admin"):
        await editor.apply(request)
    await editor.aclose()
    assert (await cluster.http.get("/experiments/plain")).status_code == NotFound.status


@pytest.mark.parametrize("name", ["agent.sh", "files/a.txt"])
async def test_files_that_go_missing_before_they_are_sent_are_refused(cluster, tmp_path, name):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/a.txt").touch()
    (tmp_path / "agent.sh").touch()
    await cluster.apply(project(checked(), command("sh agent.sh"), workspace="files"))
    request = read_project(tmp_path / "jurat.json")
    (tmp_path / name).unlink()
    with pytest.raises(Refusal, match=r"agent.sh cannot be read|files has changed since the project was read"):
        await cluster.client.apply(request)


@pytest.mark.parametrize("bad", ["ext::true", "--upload-pack=true", "other://x", "ssh://-x/y", "https://a:b@x/y"])
def test_git_gets_no_helper_option_or_login(bad):
    with pytest.raises(ValidationError):
        Workspace(git=bad)
    with pytest.raises(ValidationError):
        Workspace(git="repo", ref=bad)


def test_digests_tell_real_change_only():
    def content(scenarios=None, root="/a", digest="1", **more):
        workspace = {"path": "w", "pinned": {"root": root, "project_file": f"{root}/p", "digest": digest}}
        scenarios = scenarios or [*checked(), *checked(id="t")]
        return Experiment(id="e", scenarios=scenarios, workspace=workspace, **more).content_digest()

    assert content() == content([*checked(id="t", name="T"), *checked()], "/b", name="E", passing_rate=100)
    assert len({content(), content(digest="2"), content(context="C"), content(passing_rate=5), content(checked())}) == 5


async def test_an_after_line_that_trims_its_output_shows_whether_its_command_succeeded(cluster):
    scenarios = asked({"check": {"command_succeeded": "ls here"}}, {"check": {"command_succeeded": "ls gone"}})
    workspace = {"setup": "touch here", "after": ["ls here | tail -1", "ls gone | tail -1"]}
    slot = await cluster.run_one(project(scenarios, script("print(1)"), workspace=workspace))
    assert [result.outcome for result in slot.evaluation_results] == ["passed", "failed"]
