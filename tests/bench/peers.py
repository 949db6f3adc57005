"""Jurat beside its peers, each as a whole command against the same scripted model, with telemetry off."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.measure import fresh_jurat, timed, yaml_file
from tests.bench.provider import provider, tally
from tests.support.projects import project

CACHE = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "jurat-bench"
PYTHON_PEERS = {
    "deepeval": ("with_deepeval.py", "deepeval==4.3.1"),
    "pydantic-evals": ("with_pydantic_evals.py", "pydantic-evals==2.85.0", "pydantic-ai-slim[openai]"),
    "inspect-ai": ("with_inspect.py", "inspect-ai==0.3.299", "openai"),
}
PEERS = (*PYTHON_PEERS, "promptfoo")
PROMPTFOO = CACHE / "promptfoo/node_modules/.bin/promptfoo"
QUIET = dict.fromkeys(
    (
        *("DEEPEVAL_TELEMETRY_OPT_OUT", "DEEPEVAL_NO_INSPECT_PROMPT", "PROMPTFOO_DISABLE_TELEMETRY"),
        *("PROMPTFOO_DISABLE_UPDATE", "PROMPTFOO_DISABLE_SHARING", "PROMPTFOO_DISABLE_REMOTE_GENERATION"),
        "PROMPTFOO_DISABLE_DEBUG_LOG",
    ),
    "1",
)


def install():
    uv = Path(sys.executable).with_name("uv")
    for name, (_, *packages) in PYTHON_PEERS.items():
        subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, CACHE / name], check=True)
        subprocess.run(
            [uv, "pip", "install", "-q", "--compile-bytecode", "--python", CACHE / name, *packages], check=True
        )
    if not PROMPTFOO.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", CACHE / "promptfoo", "promptfoo@0.121.20"], check=True
        )


def promptfoo(folder, cases, questions):
    config = {
        "prompts": ["{{prompt}}"],
        "providers": ["openai:chat:agent"],
        "defaultTest": {
            "options": {"provider": "openai:chat:promptfoo"},
            "assert": [{"type": "llm-rubric", "value": f"Point {n} is met."} for n in range(questions)],
        },
        "tests": [{"vars": {"prompt": f"Question {n}"}} for n in range(cases)],
    }
    Path(folder, "promptfooconfig.json").write_text(json.dumps(config))
    return [PROMPTFOO, "eval", "--max-concurrency", "64", "--no-cache", "--no-table", "--no-progress-bar"]


def peer_seconds(name, env, cases, questions):
    with tempfile.TemporaryDirectory() as folder:
        if name == "promptfoo":
            command = promptfoo(folder, cases, questions)
        else:
            program = Path(__file__).with_name("peer_programs") / PYTHON_PEERS[name][0]
            command = [CACHE / name / "bin/python", program, str(cases), str(questions)]
        settings = {**os.environ, **env, **QUIET, "PROMPTFOO_CONFIG_DIR": str(CACHE / "promptfoo/state")}
        began = time.monotonic()
        done = subprocess.run(
            command, cwd=folder, env=settings, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert done.returncode == 0, (done.stdout + done.stderr)[-2000:]
        return time.monotonic() - began


def jurat_file(jurat, cases, questions, judge):
    asked = [
        {"id": f"q{n}", "about": "message", "judging_instructions": f"Is point {n} met?"} for n in range(questions)
    ]
    scenarios = [{"id": f"c{n}", "prompt": f"Question {n}", "evaluations": asked} for n in range(cases)]
    return yaml_file(jurat, project(scenarios, concurrency=64, judge={"model": judge}))


def report(name, seconds, env, cases, questions):
    used = tally(env)
    assert used["calls"] == cases * (1 + questions), f"{name} made {used['calls']} calls"
    billed = f", {used['billed'] / cases:,.0f} judge characters billed a case" if "billed" in used else ""
    print(f"  {name}: {seconds:.2f} s, {cases / seconds:.0f} cases a second{billed}", flush=True)


def contest(cases, questions, judge="openai/judge", peers=PEERS, **model):
    print(f"{cases:,} cases of {questions} questions, model {model or 'instant'}", flush=True)
    with provider(**model) as env:
        with fresh_jurat(**env) as jurat:
            file = jurat_file(jurat, cases, questions, judge)
            for start in ("first start", "later start")[: 2 if cases == 1 else 1]:
                report(f"jurat, {start} of its stack", timed(jurat, "run", file)[0], env, cases, questions)
            if cases < 1000:
                with jurat.up():
                    report("jurat, running stack", timed(jurat, "run", file)[0], env, cases, questions)
        for name in peers:
            report(name, peer_seconds(name, env, cases, questions), env, cases, questions)


def main():
    install()
    contest(1, 1)
    contest(300, 5, "openai/claude-judge", delay=0.2, answer=8000, in_flight=64)
    contest(5000, 1)
