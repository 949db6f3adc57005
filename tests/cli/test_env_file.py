"""A command loads settings from its project's `.env`."""

import os

import pytest

from jurat_cli.invocation import load_command, load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Gives the variables that a command adds to an environment which has SHOP_API_KEY."""
    shell = {"SHOP_API_KEY": "the shell's"}
    monkeypatch.chdir(tmp_path)

    def load(name, *arguments):
        command = load_command("run", "run", "")
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", loaded := dict(shell))
            load_settings(name, command, list(arguments))
        return dict(loaded.items() - shell.items())

    return load


def test_keys_and_settings_are_loaded_but_nothing_that_the_shell_has_or_that_runs_code(load, tmp_path):
    lines = ["export GEMINI_API_KEY='g'", "JURAT_JUDGE=a/b # ours", "JURAT_SECRET_S=${SHOP_API_KEY}", "SHOP_API_KEY=x"]
    (tmp_path / ".env").write_text("\n".join([*lines, "LD_PRELOAD=./x.so", "JURAT_NATS_SERVER=./x", "JURAT_URL="]))

    assert load("calibrate") == {"GEMINI_API_KEY": "g", "JURAT_JUDGE": "a/b", "JURAT_SECRET_S": "${SHOP_API_KEY}"}
    assert load("serve") == {}


def test_the_file_is_that_of_the_project_that_the_command_is_given(load, tmp_path):
    for folder in (tmp_path, tmp_path / "other"):
        folder.mkdir(exist_ok=True)
        (folder / "jurat.yaml").touch()
        (folder / ".env").write_text(f"OPENAI_API_KEY={folder.name}")

    assert load("run", "--baseline", "other/base.json") == {"OPENAI_API_KEY": tmp_path.name}
    assert load("run", "--judge", "a/b", "other/jurat.yaml") == {"OPENAI_API_KEY": "other"}
