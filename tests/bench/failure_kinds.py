"""Whether a real model tells two planted kinds apart among 200 failures. Set JURAT_JUDGE, and the model's key."""

import os
import re
import time
from collections import Counter

from tests.bench.measure import fresh_jurat
from tests.support.model import ScriptedModel, verdict
from tests.support.planted import planted
from tests.support.projects import project


def main():
    if not (judge := os.environ.get("JURAT_JUDGE")):
        print("skipped: set JURAT_JUDGE to the model that names")
        return
    pairs = planted(refund=170, privacy=30)
    # The model sees no tag, so the tags can tell where each planted kind went.
    scenarios = [
        {"id": f"s{n}", "prompt": f"Case {n}", "expectation": "Helps.", "tags": [kind]}
        for n, (kind, _) in enumerate(pairs)
    ]
    with ScriptedModel().serving() as model, fresh_jurat() as jurat:
        model.judge = lambda request: verdict("no", reasoning=pairs[int(re.search(r"Case (\d+)", request.text)[1])][1])
        jurat.json("run", jurat.write(project(scenarios)), code=1, **model.env)
        began = time.monotonic()
        naming = jurat.start("failures", "exp", "--judge", judge)
        print(naming.communicate()[1], f"{time.monotonic() - began:.0f} s", sep="")
        for tag, count in Counter(kind for kind, _ in pairs).items():
            kinds = jurat.json("failures", "exp", "--no-model", "--tag", tag)["kinds"]
            print(f"{count} planted as {tag}:", {kind["name"]: kind["count"] for kind in kinds})
