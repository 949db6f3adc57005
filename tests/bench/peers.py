"""Jurat beside its peers, each as a whole command against the same scripted model, with telemetry off."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median

from tests.bench.measure import fresh_jurat, timed, yaml_file
from tests.bench.provider import provider, tally
from tests.support.projects import BOT, project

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


def install_python_peer(name, packages):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, CACHE / name], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--compile-bytecode", "--python", CACHE / name, *packages], check=True)


def install():
    for name, (_, *packages) in PYTHON_PEERS.items():
        install_python_peer(name, packages)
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


def jurat_seconds(env, cases, questions, prefix="openai", judge="judge", stack="first start"):
    asked = [
        {"id": f"q{n}", "about": "message", "judging_instructions": f"Is point {n} met?"} for n in range(questions)
    ]
    scenarios = [{"id": f"c{n}", "prompt": f"Question {n}", "evaluations": asked} for n in range(cases)]
    file = project(scenarios, BOT | {"model": f"{prefix}/agent"}, concurrency=64, judge={"model": f"{prefix}/{judge}"})
    with fresh_jurat(**env) as jurat, jurat.up() if stack == "running" else nullcontext():
        if stack == "existing home":
            timed(jurat, "apply", yaml_file(jurat, file))
        return timed(jurat, "run", yaml_file(jurat, file))


def contest(cases, questions, jurats, **model):
    """They take turns for three rounds, as the machine's speed drifts. One that takes over 30 s runs once."""
    print(f"{cases:,} cases of {questions} questions, model {model or 'instant'}", flush=True)
    entrants = {f"jurat, {name}": partial(jurat_seconds, **options) for name, options in jurats.items()}
    entrants |= {name: partial(peer_seconds, name) for name in PEERS}
    seconds, billed = {name: [] for name in entrants}, {}
    with provider(**model) as env:
        for name in [*entrants] * 3:
            if name.startswith("jurat") or min(seconds[name], default=0) < 30:
                seconds[name].append(entrants[name](env, cases, questions))
                used = tally(env)
                assert used["calls"] == cases * (1 + questions), f"{name} made {used['calls']} calls"
                billed[name] = used.get("billed", 0) / cases
    for name, each in seconds.items():
        bill = f", {billed[name]:,.0f} judge characters billed a case" if billed[name] else ""
        spread = f"{min(each):.2f} to {max(each):.2f}"
        print(f"  {name}: {median(each):.2f} s ({spread}), {cases / median(each):.0f} cases a second{bill}", flush=True)


def main():
    install()
    running, lite = {"stack": "running"}, {"prefix": "hosted_vllm"}
    contest(1, 1, {"running stack": running, "existing home": {"stack": "existing home"}, "first start": {}})
    cached = running | {"judge": "claude-judge"}
    long = {"running stack": cached, "running stack, through LiteLLM": cached | lite}
    contest(300, 5, long, delay=0.2, answer=8000, in_flight=64)
    contest(5000, 1, {"first start": {}, "first start, through LiteLLM": lite})
