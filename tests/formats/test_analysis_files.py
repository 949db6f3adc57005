"""Notebooks and saved results beside an agent make no version, unless the agent may use them."""

import json

import pytest

from jurat_formats.sources import changed_source
from tests.formats.files import write
from tests.formats.test_sources import AGENT, pin

RUNS_JURAT = json.dumps({"cells": [{"source": ["import pandas as pd, jurat\n", "jurat.run()"]}]})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Untitled.ipynb", '{"cells": []}'),
        ("helper.ipynb", RUNS_JURAT),
        ("scores.csv", ",scenario,score\n0,a,100.0\n"),
        ("rows.json", json.dumps([{"run_id": "a-0", "evaluation_score": None}])),
        ("printed.txt", "===== test session starts =====\n"),
        ("printed.txt", "..F"),
    ],
)
def test_saving_one_during_a_run_changes_no_source(tmp_path, name, content):
    script = "import jurat\ntable(jurat.run()).to_csv('scores.csv')"
    write(tmp_path, {"agent.py": "import helper", "evaluate.py": script, name: content})
    agent, sources = pin(tmp_path)
    assert list(sources.files) == ["agent.py", "evaluate.py"]
    write(tmp_path, {name: content * 2})
    assert changed_source(agent, sources) is None


@pytest.mark.parametrize(
    ("agent", "code", "kept"),
    [
        (AGENT, "run('steps.ipynb')", ["steps.ipynb"]),
        (AGENT, "import import_ipynb, steps", ["shots.csv", "steps.ipynb"]),
        (AGENT, "import jurat\nopen('shots.csv')", ["shots.csv"]),
        (AGENT | {"env": {"EXAMPLES": "shots.csv"}}, "", ["shots.csv"]),
        (AGENT | {"command": "papermill ./steps.ipynb"}, "", ["shots.csv", "steps.ipynb"]),
    ],
)
def test_one_that_the_agent_may_use_is_a_source(tmp_path, agent, code, kept):
    write(tmp_path, {"agent.py": code or "pass", "steps.ipynb": "{}", "shots.csv": "prompt,verdict\n"})
    assert list(pin(tmp_path, agent)[1].files) == ["agent.py", *kept]
