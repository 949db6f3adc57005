"""Builds agents and reads records for the runner's tests."""

import sys
from pathlib import Path

import yaml

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return yaml.safe_load((EXAMPLES / name / "jurat.yaml").read_text())


def command(line, id="a", **more):
    return {"id": id, "kind": "command", "command": line, **more}


def shell(line, *arguments, id="sh", **more):
    return command(["sh", "-c", line, *arguments], id, **more)


def function(cluster, code, **more):
    (cluster.folder / "mine.py").write_text(code)
    return {"id": "mine", "kind": "python", "function": "mine:run", "python": sys.executable, **more}


async def texts(cluster, slot):
    return [step.text for step in await cluster.record(slot)]


async def types(cluster, slot):
    return [step.type for step in await cluster.record(slot)]
