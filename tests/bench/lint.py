"""How often lint is wrong, and how long it takes. Calibration files may be given as arguments."""

import json
import sys
import time
from pathlib import Path

from jurat_domain.authoring.lint import lint, lint_scenario
from jurat_domain.experiment import Experiment
from jurat_domain.scenario import Scenario

QUESTIONS = Path(__file__).parents[1] / "domain" / "lint_questions.txt"


def scenario(question, prompt=None, id="s", **fields):
    return Scenario(id=id, prompt=prompt, evaluations=[{"id": "e", "judging_instructions": question, **fields}])


def rules(question, prompt=None, **fields):
    return [hint.rule for hint in lint_scenario(scenario(question, prompt, **fields))]


def mistakes(part):
    """The good questions that were flagged, the bad ones that were not, and the number of each kind."""
    lines = QUESTIONS.read_text().split("# Held out")[part].splitlines()[1:]
    rows = [line.split(" | ") for line in lines]
    good, bad = [r for r in rows if r[0] == "good"], [r for r in rows if r[0] != "good"]
    return [r for r in good if rules(*r[1:])], [r for r in bad if r[0] not in rules(*r[1:])], len(good), len(bad)


def main(files=()):
    for part, name in enumerate(["tuning", "held out"]):
        flagged, missed, good, bad = mistakes(part)
        print(f"{name}: flagged {len(flagged)} of {good} good, missed {len(missed)} of {bad} bad")
    for path in files:
        asked = {row["criterion"]: row.get("prompt") for row in map(json.loads, Path(path).read_bytes().splitlines())}
        print(f"{Path(path).name}: flagged {sum(bool(rules(*each)) for each in asked.items())} of {len(asked)}")
    for count in (2000, 20_000):
        many = [scenario(f"Did the agent say that order {n} is late?", f"Where is {n}?", f"s{n}") for n in range(count)]
        experiment, start = Experiment(id="x", scenarios=many), time.process_time()
        lint(experiment)
        print(f"{count:,} scenarios: {time.process_time() - start:.2f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:])
