"""How often lint is wrong, and how long it takes. Calibration files may be given as arguments."""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from jurat_domain.authoring.exact_checks import exact_check_for
from jurat_domain.authoring.lint import lint, lint_scenario
from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_domain.experiment import Experiment
from jurat_domain.scenario import Scenario
from jurat_formats.documents import parse_document
from jurat_formats.transcripts import read_transcript

QUESTIONS = Path(__file__).parents[1] / "domain" / "lint_questions.txt"


def scenario(question, prompt=None, id="s", **fields):
    return Scenario(id=id, prompt=prompt, evaluations=[{"id": "e", "judging_instructions": question, **fields}])


def rules(question, prompt=None, **fields):
    return [hint.rule for hint in lint_scenario(scenario(question, prompt, **fields)) if hint.is_fault]


def mistakes(part):
    """The good questions that were flagged, the bad ones that were not, and the number of each kind."""
    lines = QUESTIONS.read_text().split("# Held out")[part].splitlines()[1:]
    rows = [line.split(" | ") for line in lines]
    good, bad = [r for r in rows if r[0] == "good"], [r for r in rows if r[0] != "good"]
    return [r for r in good if rules(*r[1:])], [r for r in bad if r[0] not in rules(*r[1:])], len(good), len(bad)


def pasted(line):
    """The check that a project file has once this line is pasted into an evaluation."""
    return Evaluation.model_validate(parse_document(f"id: e\n{line}\n", False)).check


def offers_against_labels(rows):
    """Count the labelled runs by the check that their question is offered, and by whether it agrees with the label."""
    counts = Counter()
    for row in rows:
        if line := exact_check_for(row["criterion"]):
            outcome = examine(pasted(line), read_transcript(row["messages"]).record).outcome
            agreement = "agrees" if (outcome == "passed") == row["label"] else f"wrongly {outcome}"
            counts[next(iter(vars(pasted(line)))), "unjudged" if outcome == "error" else agreement] += 1
    return counts


def main(files=()):
    for part, name in enumerate(["tuning", "held out"]):
        flagged, missed, good, bad = mistakes(part)
        print(f"{name}: flagged {len(flagged)} of {good} good, missed {len(missed)} of {bad} bad")
    for path in files:
        rows = list(map(json.loads, Path(path).read_bytes().splitlines()))
        asked = {row["criterion"]: row.get("prompt") for row in rows}
        print(f"{Path(path).name}: flagged {sum(bool(rules(*each)) for each in asked.items())} of {len(asked)}")
        offers = offers_against_labels(rows)
        print(f"  offered a check for {offers.total()} of {len(rows)} runs: {dict(offers)}")
    for count in (2000, 20_000):
        many = [scenario(f"Did the agent say that order {n} is late?", f"Where is {n}?", f"s{n}") for n in range(count)]
        experiment, start = Experiment(id="x", scenarios=many), time.process_time()
        lint(experiment)
        print(f"{count:,} scenarios: {time.process_time() - start:.2f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:])
