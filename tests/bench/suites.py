"""`jurat apply` of 20,000 rows with templates, in under 3 s, and what a Python check adds to a run: under 10 ms."""

import csv
import json
import sys
import time
from statistics import median

from tests.bench.measure import fresh_jurat

ROWS, RUNS = 20_000, 1000
AGENT = {"id": "bot", "kind": "python", "function": "bot:answer", "python": sys.executable}
BUILT_IN = {"contains": "{{ answer }}"}
PYTHON = {"python": "checks:has", "interpreter": sys.executable, "with": {"text": "{{ answer }}"}}


def write_project(folder, rows, check, edition=0, concurrency=8):
    with (folder / "cases.csv").open("w", newline="") as file:
        table = [
            (f"c{n}", f"Where is order {edition}-{n}?", f"order {edition}-{n}", f"kind-{n % 7}") for n in range(rows)
        ]
        csv.writer(file).writerows([("id", "question", "answer", "category"), *table])
    entry = {
        "from": "cases.csv",
        "id": "{{ id }}",
        "prompt": "A customer asks: {{ question }}",
        "tags": ["{{ category }}"],
        "evaluations": [{"id": "right", "check": check}],
    }
    experiment = {"id": "suite", "agents": ["bot"], "concurrency": concurrency, "scenarios": [entry]}
    (folder / "jurat.yaml").write_text(json.dumps({"agents": [AGENT], "experiments": [experiment]}))


def seconds_of(jurat, command, rows, check, **more):
    """Time the whole command three times, each on rows that are new."""
    times = []
    for _ in range(3):
        write_project(jurat.folder, rows, check, time.time_ns(), **more)
        began = time.monotonic()
        answer = jurat.json(command)
        times.append(time.monotonic() - began)
        assert command == "apply" or answer["data"][0]["counts"]["passed"] == rows
    return median(times)


def main():
    with fresh_jurat() as jurat:
        (jurat.folder / "bot.py").write_text("def answer(prompt): return prompt")
        (jurat.folder / "checks.py").write_text("def has(run, text): return text in run.answer")
        with jurat.up():
            for name, check in (("a built-in check", BUILT_IN), ("a Python check", PYTHON)):
                print(
                    f"Applying {ROWS:,} rows with {name}: {seconds_of(jurat, 'apply', ROWS, check):.2f} s", flush=True
                )
            for concurrency in (1, 8):
                before, after = (
                    seconds_of(jurat, "run", RUNS, check, concurrency=concurrency) for check in (BUILT_IN, PYTHON)
                )
                added = (after - before) / RUNS * 1000
                print(f"{RUNS:,} runs, {concurrency} at once: {before:.1f} s; a Python check adds {added:.1f} ms a run")
