"""Whole commands on a running stack, with 500 scenarios and with 5,000. A third of the runs fail."""

import json
import os
import pty
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from jurat_client import Client
from tests.bench.measure import fresh_jurat, yaml_file
from tests.support.command import JURAT
from tests.support.model import ScriptedModel, verdict
from tests.support.projects import BOT, project, said, used_tool

ANSWER = "Your order left our warehouse on Monday, and should be with you by Friday. " * 8
EVALUATIONS = [
    {"id": "day", "judging_instructions": "Did the agent say when the order arrives?", "about": "message"},
    {"id": "warehouse", "check": {"contains": "warehouse"}},
]


def scripted():
    model = ScriptedModel(remember=False)
    model.agent = lambda request: ANSWER + request.text.rpartition(" ")[2]
    model.judge = lambda request: verdict("no" if "urgent" in request.text else "yes", [ANSWER[:40]])
    model.writer = lambda _: {
        "scenarios": [{"kind": "edge", "prompt": f"Is {n} late?", "expectation": "Says so."} for n in range(9)]
    }
    return model


def prompt(n):
    return f"Where is my {'urgent ' * (n % 3 == 0)}order A-{n}"


def piped(jurat, *arguments):
    began = time.monotonic()
    done = jurat(*arguments)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return time.monotonic() - began


def on_a_terminal(jurat, *arguments):
    screen, terminal = pty.openpty()
    began, env = time.monotonic(), jurat.env | {"COLUMNS": "160", "TERM": "xterm"}
    process = subprocess.Popen([JURAT, *arguments], cwd=jurat.folder, env=env, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = bytearray()
    with suppress(OSError):
        while chunk := os.read(screen, 1 << 16):
            shown += chunk
    os.close(screen)
    assert process.wait() in (0, 1) and shown and b"Traceback" not in shown, shown[-2000:]
    return time.monotonic() - began


def run(jurat, *options):
    """The execution's id, and the seconds from its end to the command's."""
    (execution,) = json.loads(jurat("run", *options).stdout)["data"]
    return execution["id"], time.time() - datetime.fromisoformat(execution["finished_at"]).timestamp()


def figures(jurat, server, size):
    scenarios = [{"id": f"order-{n}", "prompt": prompt(n), "evaluations": EVALUATIONS} for n in range(size)]
    yaml_file(jurat, project(scenarios, BOT | {"system": "You track orders."}, concurrency=64))
    execution, seconds = run(jurat, "--save", "base.json")
    yield "run --save, after the last verdict", seconds
    reports = "--baseline base.json --junit junit.xml --summary summary.md --html report.html"
    yield "run --baseline --junit --summary --html, after the last verdict", run(jurat, *reports.split())[1]

    tenth = range(size // 10)
    steps = [step for n in range(size // 2) for step in used_tool("track", f'{{"order": {n}}}', ANSWER)]
    target = "--experiment", "exp", "--scenario", "order-1", "--agent", "bot"
    imported = jurat.json("runs", "import", jurat.write(steps + said(ANSWER), "long.json"), *target)
    with Client(server["JURAT_URL"], server["JURAT_API_KEY"]) as client:
        (long,), runs = client.slots(imported["id"]), [slot.run_id for slot in client.slots(execution)]
        for n in tenth:
            client.set_label(runs[n], "day", right=True)
            launched = client.launch("exp", scenarios=["order-1"])
        client.wait(launched.id)

    for name, *arguments in (
        ("executions list, a tenth as many", "executions", "list"),
        ("executions show", "executions", "show", execution),
        ("executions slots", "executions", "slots", execution),
        ("runs events, as many steps", "runs", "events", long.run_id),
    ):
        yield f"{name}, piped", piped(jurat, *arguments)
        yield f"{name}, on a terminal", on_a_terminal(jurat, *arguments)
    yield "runs show", piped(jurat, "runs", "show", runs[0])
    yield "verdicts show", piped(jurat, "verdicts", "show", "exp")
    yield "executions export", piped(jurat, "executions", "export", execution)
    yield "experiments export", piped(jurat, "experiments", "export", "exp")
    yield "labels set", piped(jurat, "labels", "set", runs[-1], "day", "wrong")
    yield "labels agreement", piped(jurat, "labels", "agreement", "exp")
    yield "labels export, a tenth as many", piped(jurat, "labels", "export", "exp")

    (jurat.folder / "runs").mkdir()
    for n in tenth:
        jurat.write(steps[:20] + said(f"{ANSWER}{n}"), f"runs/{n}.json")
    yield "runs import, a tenth as many", piped(jurat, "runs", "import", "runs", *target)
    asked = {"criterion": EVALUATIONS[0]["judging_instructions"], "messages": said(ANSWER), "label": True}
    jurat.write("\n".join(json.dumps(asked | {"prompt": prompt(n)}) for n in range(size)), "labelled.jsonl")
    yield "calibrate", piped(jurat, "calibrate", "labelled.jsonl", "--judge", "openai/judge")
    yield "generate", piped(jurat, "generate", "--agent", "bot", "--experiment", "exp")
    yield "lint", piped(jurat, "lint")


def main():
    found = defaultdict(list)
    for size in (500, 5000):
        with scripted().serving() as model, fresh_jurat(**model.env) as jurat, jurat.up() as server:
            for name, seconds in figures(jurat, server, size):
                found[name].append(f"{seconds:.2f} s")
    for name, times in found.items():
        print(f"{name}: {' and '.join(times)}")
