"""How many assertions of promptfoo's own examples `jurat import` keeps, and why it loses the others.

    python -m tests.bench.promptfoo_examples CHECKOUT [--verbose]

An assertion counts once for each test that has it, by `defaultTest` too. It is kept only if the test is imported
for every one of its prompts and values. Nothing of the checkout is run.
"""

import os
import re
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from jurat_domain.refusals import Refusal
from jurat_formats.cases import read_cases
from jurat_formats.cases.promptfoo.tests import Tests
from jurat_formats.cases.values import NoEquivalent, listed

# The first three are red-team suites. The other two have thousands of like rows, which would swamp the count.
SKIPPED = re.compile("redteam|harmbench|cyberseceval|grok-4-political-bias|f-score")


class Assertion(NamedTuple):
    file: Path
    kind: str
    reasons: list[str]
    """Why its test was left out."""


def kinds_in(items, parts):
    for item in listed(items):
        with suppress(NoEquivalent):
            item = parts.resolved(item)
        if isinstance(item, list):
            yield from kinds_in(item, parts)
        elif isinstance(item, dict) and item.get("type") == "assert-set":
            yield from kinds_in(item.get("assert"), parts)
        else:
            yield str(item.get("type")) if isinstance(item, dict) else "unreadable"


def kinds_of(test, parts):
    for item in (parts.document.get("defaultTest"), test):
        with suppress(NoEquivalent):
            yield from kinds_in(parts.mapping(item, "").get("assert"), parts)


def assertions_of(file):
    """Import a configuration, and watch what becomes of each test."""
    found = []
    read = Tests.read

    def watched(tests, item, place):
        drafts = tests._drafts._drafts
        before = len(drafts)
        read(tests, item, place)
        reasons = [reason for draft in drafts[before:] for reason in reasons_against(draft)]
        found.extend(Assertion(file, kind, list(dict.fromkeys(reasons))) for kind in kinds_of(item, tests._parts))

    try:
        with patch.object(Tests, "read", watched):
            read_cases(file.name, file.read_bytes(), folder=file.parent)
    except Refusal as refusal:
        if not found and "has no case" not in str(refusal):
            print(f"Not counted: {file}: {refusal}")
        return [each._replace(reasons=each.reasons or [f"the file is refused: {refusal}"]) for each in found]
    return found


def reasons_against(draft):
    if draft.reasons_left_out:
        return [re.sub(r" \(--skip-assertion.*", "", reason) for reason in draft.reasons_left_out]
    if not draft.prompt:
        return ["no prompt"]
    return [] if draft.evaluations else ["nothing to judge"]


def report(checkout, verbose):
    os.chdir(checkout)
    files = [file for file in sorted(Path("examples").rglob("promptfooconfig*.yaml")) if not SKIPPED.search(str(file))]
    found = [assertion for file in files for assertion in assertions_of(file)]
    lost = [assertion for assertion in found if assertion.reasons]
    kept = len(found) - len(lost)
    print(f"{kept} of {len(found)} assertions in {len(files)} configurations are imported: {kept / len(found):.1%}")

    print("\nLost, by kind:")
    totals = Counter(assertion.kind for assertion in found)
    for kind, count in Counter(assertion.kind for assertion in lost).most_common():
        print(f"{count:5} of {totals[kind]:<4}{kind}")

    print("\nLost, by the reasons that their test was left out:")
    reasons = Counter((each.file if verbose else "", "; ".join(each.reasons)) for each in lost)
    for (file, reason), count in reasons.most_common():
        print(f"{count:5} {file} {reason}")


if __name__ == "__main__":
    report(sys.argv[1], "--verbose" in sys.argv)
