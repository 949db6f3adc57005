"""`pytest --jurat`, run as a user would."""

import asyncio
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from jurat_domain.execution import Execution
from jurat_domain.project import Project
from jurat_domain.run import Run
from jurat_pytest.launches import launches_for
from jurat_pytest.pairs import Pair, PairResult
from tests.support.model import echo, quote_the_agent, refusal, verdict
from tests.support.projects import BOT, cases, checked, project

PYPROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
PLUGIN = PYPROJECT["project"]["entry-points"]["pytest11"]["jurat"]
RIVAL = BOT | {"id": "rival", "model": "openai/rival"}

CONFTEST = """
import os

def pytest_itemcollected(item):
    if item.name == "case-3[bot]":
        item.add_marker("skip")

def pytest_runtest_call(item):
    if item.name == "case-0[bot]":
        os._exit(1)
"""


def run_pytest(jurat, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", PLUGIN, "-rA", "--jurat", "jurat.json", *arguments]
    env = jurat.env | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=jurat.folder, env=env, capture_output=True, text=True, timeout=120)


def outcomes(done):
    return {name: outcome for outcome, name in re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\S+)", done.stdout, re.M)}


def agent_calls(model):
    return Counter((call.body["model"], call.text) for call in model.calls("agent"))


async def test_each_pair_is_a_test_and_only_the_selected_ones_run(remote, model):
    def judge(request):
        return verdict("no") if "Question 1" in request.text and "rival" in request.text else quote_the_agent(request)

    def agent(request):
        if (request.body["model"], request.text) == ("agent", "Question 2"):
            return refusal(400, "Flagged by moderation.", "content_policy_violation")
        return f"{request.body['model']} here."

    model.judge, model.agent = judge, agent
    remote.write(project(cases(3), BOT, RIVAL))
    remote.write("def test_mine(): pass", "test_mine.py")

    done = await asyncio.to_thread(run_pytest, remote, "--deselect", "jurat.json::exp::case-0[rival]")
    not_passed = {"case-1[rival]": "FAILED", "case-2[bot]": "ERROR"}
    passed = dict.fromkeys(["test_mine", "case-0[bot]", "case-1[bot]", "case-2[rival]"], "PASSED")
    assert (done.returncode, outcomes(done)) == (1, passed | not_passed), done.stdout
    assert "\nexpectation: I say no.\n" in done.stdout
    assert re.search(r"^No verdict: .*Flagged by moderation", done.stdout, re.M)
    assert ("rival", "Question 0") not in agent_calls(model)

    model.requests.clear()
    model.agent = echo
    done = await asyncio.to_thread(run_pytest, remote, "--lf")
    assert (done.returncode, outcomes(done)) == (0, dict.fromkeys(not_passed, "PASSED")), done.stdout
    assert agent_calls(model) == {("rival", "Question 1"): 1, ("agent", "Question 2"): 1}


async def test_stopping_at_the_first_failure_cancels_the_rest(cluster, remote, model):
    model.agent = lambda request: "No." if request.text == "Go" else asyncio.sleep(60)
    remote.write(project([*checked({"contains": "Yes"}), *cases(5)], concurrency=1))
    done = await asyncio.to_thread(run_pytest, remote, "-x")
    assert outcomes(done) == {"s[bot]": "FAILED"}, done.stdout
    assert [execution.status async for execution in cluster.client.executions()] == ["cancelled"]
    assert len(model.calls("agent")) <= 2


def test_xdist_runs_each_pair_once_on_one_stack_though_a_worker_dies(jurat, model):
    jurat.write(project(cases(4)))
    jurat.write(project(checked(), id="more"), "more.json")
    jurat.write(CONFTEST, "conftest.py")
    done = run_pytest(jurat, "--jurat", "more.json", "-p", "xdist.plugin", "-n", "2")
    passed = dict.fromkeys(["case-1[bot]", "case-2[bot]", "s[bot]"], "PASSED")
    assert outcomes(done) == passed | {"case-0[bot]": "FAILED"}, done.stdout
    assert list(agent_calls(model).values()) == [1, 1, 1, 1]
    assert (jurat.home / "logs/nats.log").read_text().count("Server is ready") == 1
    assert jurat.processes() == []


def test_collecting_needs_no_stack_and_names_the_line_of_a_fault(jurat):
    jurat.write(project([*cases(2), *checked(tags=["returns"])], BOT, RIVAL))
    jurat.write("agents:\n  - {id: bot, kind: model, modle: openai/m}\n", "bad.yaml")
    done = run_pytest(jurat, "--jurat", "bad.yaml", "--collect-only", "-q", "-k", "returns and rival")
    assert re.findall(r"^jurat\.json::\S+", done.stdout, re.M) == ["jurat.json::exp::s[rival]"]
    assert "bad.yaml:2: agents[0].modle: unknown key" in done.stdout
    assert done.returncode == 2
    assert not jurat.home.exists()


def test_the_parts_of_an_experiment_share_its_limits():
    file = Project.model_validate(project(cases(3), BOT, RIVAL, concurrency=8, max_cost=2))
    selected = [("case-0", "bot"), ("case-1", "bot"), ("case-2", "bot"), ("case-2", "rival")]
    launches = launches_for(file, [Pair(Path("jurat.json"), "exp", *pair) for pair in selected])
    assert [(o.agents, o.scenarios, o.concurrency, o.max_cost) for o, _ in launches] == [
        (["bot"], ["case-0", "case-1", "case-2"], 6, 1.5),
        (["rival"], ["case-2"], 2, 0.5),
    ]


@pytest.mark.parametrize(
    ("passing_rate", "runs", "expected"),
    [
        (100, ["pass", "pass"], "pass"),
        (100, ["pass", "fail"], "partial"),
        (50, ["pass", "fail"], "pass"),
        (50, ["error", "fail"], "none"),
        (100, ["pass", "cancelled"], "none"),
        (100, ["time_limit", "error"], "fail"),
    ],
)
def test_the_repetitions_of_a_pair_must_reach_the_passing_rate(passing_rate, runs, expected):
    execution = Execution.model_construct(repetitions=2, passing_rate=passing_rate, reason=None)
    endings = [{"verdict": run} if run in ("pass", "fail") else {"verdict": "none", "reason": run} for run in runs]
    pair = Pair(Path("jurat.json"), "exp", "s", "bot")
    result = PairResult.of(pair, execution, [Run.model_construct(run_id="a-0", **ending) for ending in endings])
    assert result.verdict == expected
