"""`jurat.run`, as a script or a notebook calls it."""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jurat as library
from tests.support.cluster import ADMIN_KEY
from tests.support.projects import BOT, cases, checked, project, script
from tests.support.waiting import eventually

INTERRUPTED = """
import jurat
try:
    jurat.run("jurat.json")
except KeyboardInterrupt:
    print("interrupted")
"""


def process_state():
    return dict(os.environ), signal.getsignal(signal.SIGINT), list(logging.getLogger().handlers)


async def test_it_runs_inside_an_event_loop_with_no_server_and_leaves_nothing_behind(jurat, model, monkeypatch, capsys):
    monkeypatch.setenv("JURAT_HOME", str(jurat.home))
    settings = model.env | {"JURAT_JUDGE": "openai/judge"}
    jurat.write("".join(f"{name}={value}\n" for name, value in settings.items()), ".env")
    file = jurat.write(project(cases(1, tags=["returns"]), BOT, script("raise SystemExit(7)"), judge=None))
    before = process_state()

    (execution,) = library.run(jurat.folder / file)

    assert process_state() == before
    assert jurat.processes() == []
    assert (execution.verdict, execution.counts.passed, execution.counts.agent_faults) == ("partial", 1, 1)
    assert repr(execution) == f"<Execution {execution.id} of exp: verdict partial, 1 of 2 passed, agent faults: 1>"
    assert f"exp: execution {execution.id}, 2 slots" in capsys.readouterr().err
    passed, crashed = execution.rows()
    expected = {"prompt": "Question 0", "answer": "You said: Question 0", "tags": "returns", "verdict": "pass"}
    expected |= {"evaluation": "expectation", "outcome": "passed", "reasoning": "I say yes.", "score": 100}
    assert passed.items() >= expected.items()
    assert (crashed["agent"], crashed["status"], crashed["outcome"]) == ("script", "failed", None)
    assert list(passed) == list(crashed)
    assert {type(value) for value in [*passed.values(), *crashed.values()]} <= {str, int, float, bool, type(None)}


async def test_a_thread_passes_options_to_a_server_and_gets_its_refusals(cluster, remote, monkeypatch):
    monkeypatch.setenv("JURAT_URL", cluster.url)
    monkeypatch.setenv("JURAT_API_KEY", ADMIN_KEY)
    file = remote.folder / remote.write(project([*cases(1), *checked(tags=["quick"])]))
    (execution,) = await asyncio.to_thread(library.run, file, project="shop", tags=["quick"], repetitions=2)
    assert execution.project == "shop"
    assert [(row["scenario"], row["repetition"]) for row in execution.rows()] == [("s", 1), ("s", 2)]

    text = f"experiments:\n  - id: exp\n    agents: [nobody]\n    scenarios: {json.dumps(checked())}\n"
    with pytest.raises(library.Refusal, match=r"bad\.yaml:3: experiments\[0\]\.agents\[0\]: there is no agent"):
        await asyncio.to_thread(library.run, remote.folder / remote.write(text, "bad.yaml"))
    with pytest.raises(library.Refusal, match="senarios: unknown key; did you mean 'scenarios'"):
        library.run(file, senarios=["s"])


async def test_a_script_that_is_its_own_agent_does_not_run_itself_for_ever(cluster):
    (cluster.folder / "script.py").write_text(
        "import jurat\ndef answer(prompt): return prompt\njurat.run('jurat.json')"
    )
    agent = {"id": "bot", "kind": "python", "function": "script:answer", "python": sys.executable}
    agent["env"] = {"PYTHONPATH": str(Path(library.__file__).parents[1])}
    run = await cluster.run_one(project(checked(), agent))
    assert 'put it under `if __name__ == "__main__":`' in run.message


@pytest.mark.parametrize(("ending", "printed"), [(signal.SIGINT, b"interrupted\n"), (signal.SIGKILL, b"")])
async def test_the_end_of_the_caller_cancels_the_execution(cluster, remote, model, ending, printed):
    model.agent = lambda _: asyncio.sleep(60)
    remote.write(project(checked()))
    caller = await asyncio.create_subprocess_exec(
        sys.executable, "-c", INTERRUPTED, cwd=remote.folder, env=remote.env, stdout=subprocess.PIPE
    )
    await eventually(lambda: model.calls("agent"))
    caller.send_signal(ending)
    assert (await caller.communicate())[0] == printed
    await cluster.client.catch_up()
    (execution,) = [execution async for execution in cluster.client.executions()]
    assert (await cluster.wait(execution.id)).status == "cancelled"
    await eventually(lambda: not remote.processes())


def test_importing_it_and_the_plugin_loads_nothing_else_of_jurat():
    code = "import sys, jurat, jurat_pytest.plugin; print(*(m for m in sys.modules if 'jurat' in m or 'pydantic' in m))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(loaded) == ["jurat", "jurat_pytest", "jurat_pytest.plugin"]
