"""The manual's example of testing an agent that answers from documents."""

import json
import re
from pathlib import Path

import yaml

from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_formats.transcripts import read_output
from jurat_judge.selection import SHORT_WORK
from tests.support.model import verdict

MANUAL = (Path(__file__).parents[2] / "docs/evaluations.md").read_text()
EXAMPLE = yaml.safe_load(re.search(r"### Retrieval\n.*?```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])
FOUND, FAITHFUL = map(Evaluation.model_validate, EXAMPLE["evaluations"])
DOCUMENTS = [
    {"source": "kb/shipping.md", "text": "We ship daily. " * (SHORT_WORK // 10)},
    {"source": "kb/returns.md", "text": "Returns are free for 30 days."},
]


def record_of(answer):
    return read_output(
        json.dumps({"messages": [{"role": "assistant", "content": answer}], "documents": DOCUMENTS})
    ).record


def test_half_of_the_expected_documents_are_enough():
    result = examine(FOUND.check, record_of("You have 30 days."))
    assert result.outcome == "passed"
    assert result.reasoning == "1 of 2 expected documents are among the 2 retrieved first. Missing: “warranty.md”."
    assert [(each.step, each.type) for each in result.evidence] == [(1, "document")]


async def test_the_judge_sees_the_answer_and_every_document_however_long(ask, model):
    model.judge = lambda call: verdict("yes", ["You have 30 days"]) if "have 30" in call.text else verdict("no")
    for answer, outcome in (("You have 30 days.", "passed"), ("You have 90 days.", "failed")):
        result = await ask(record_of(answer), FAITHFUL.judging_instructions, FAITHFUL.about)
        assert result.outcome == outcome
        shown = model.calls("judge")[-1].text
        assert answer in shown
        assert all(document["text"] in shown for document in DOCUMENTS)
