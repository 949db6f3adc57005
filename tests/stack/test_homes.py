"""Each project has a home of its own."""

import json
import signal
import subprocess

import pytest

from jurat_cli.transcript_files import TranscriptFiles
from jurat_domain.refusals import Refusal
from jurat_formats.project_file import read_project
from jurat_stack.home import Home
from jurat_stack.location import home_path
from tests.support.command import Jurat
from tests.support.projects import cases, checked, project, said, script
from tests.support.waiting import alive, until


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_the_home_is_found_upwards(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    write(tmp_path, {"a/jurat.yaml": "", "a/evals/.jurat/written.json": "", "a/inner/.jurat/place": "", "b/x.yaml": ""})
    write(tmp_path, {"data/jurat/nats/jetstream/JURAT/streams/JURAT_EVENTS/msgs/1.blk": "events"})

    monkeypatch.chdir(tmp_path / "b")
    assert home_path() == tmp_path / "data/jurat"
    assert home_path(tmp_path / "b/x.yaml") == tmp_path / "b/.jurat"
    assert home_path(tmp_path / "a/evals/x.yaml") == tmp_path / "a/.jurat"
    assert home_path(tmp_path / "a/inner/x.yaml") == tmp_path / "a/inner/.jurat"
    monkeypatch.chdir(tmp_path / "a/evals")
    assert Home().path == Home().path == tmp_path / "a/.jurat"
    assert (tmp_path / "a/.jurat/.gitignore").read_text() == "*\n"
    assert caplog.text.count(f"set JURAT_HOME={tmp_path}/data/jurat") == 1

    monkeypatch.setenv("JURAT_HOME", str(tmp_path / "b"))
    assert Home().path == tmp_path / "b"
    assert not (tmp_path / "b/.gitignore").exists()
    monkeypatch.setenv("JURAT_HOME", str(tmp_path / "b/x.yaml/home"))
    with pytest.raises(Refusal, match="set JURAT_HOME to a folder that you can write to"):
        Home()


def test_no_home_is_a_source_a_workspace_or_a_transcript(tmp_path):
    transcript = json.dumps(said("Hi"))
    write(tmp_path, {"bot.py": "", "run.json": transcript, ".jurat/a.json": transcript, "sub/.jurat/b.json": "{}"})
    (tmp_path / "link").symlink_to("sub/.jurat")
    default = {"id": "default", "kind": "command", "command": ["python3", "./bot.py"]}
    listed = default | {"id": "listed", "sources": ["**"]}
    file = tmp_path / "p.txt"
    file.write_text(json.dumps(project(checked(), default, listed)))

    sources = read_project(file).sources
    assert sources["default"].files.keys() == {"bot.py", "run.json"}
    assert sources["listed"].files.keys() == {"bot.py", "run.json", "p.txt"}
    assert len(list(TranscriptFiles([tmp_path]))) == 1
    file.write_text(json.dumps(project(checked(workspace={"path": "link"}), default)))
    with pytest.raises(Refusal, match=r"is in a \.jurat folder"):
        read_project(file)


def test_a_copy_or_another_project_touches_nothing_of_a_project_that_runs_or_lost_its_terminal(tmp_path, model):
    def in_folder(name):
        (tmp_path / name / "tmp").mkdir(parents=True, exist_ok=True)
        places = {"XDG_DATA_HOME": str(tmp_path / "data"), "TMPDIR": str(tmp_path / name / "tmp")}
        return Jurat(tmp_path / name, JURAT_HOME="", **places, **model.env)

    first, other, began = in_folder("prøject a"), in_folder("b"), tmp_path / "began"
    slow = script(f"import os, time; open({str(began)!r}, 'a').write(os.getcwd() + '\\n'); time.sleep(600)")
    running = first.start("run", first.write(project(checked(), slow, repetitions=100, concurrency=1)))
    try:
        workspace = until(lambda: began.exists() and began.read_text(), 60)
        assert not workspace.startswith(str(first.folder))

        pids = [int(file.read_text().split()[0]) for file in first.folder.glob(".jurat/logs/*.pid")]
        subprocess.run(["cp", "-a", first.folder, tmp_path / "copy"], check=False)
        copy = in_folder("copy")
        assert copy.json("backup", "copy.backup")["events"] > 0
        assert [alive(pid) for pid in pids] == [True] * 4
        assert not (copy.folder / ".jurat/stack.json").exists()
    finally:
        running.send_signal(signal.SIGHUP)
        first.finish(running)

    (execution,) = other.json("run", other.write(project(cases(1))))["data"]
    assert (execution["verdict"], len(model.calls("agent")), began.read_text()) == ("pass", 1, workspace)
    assert not (tmp_path / "data").exists()
