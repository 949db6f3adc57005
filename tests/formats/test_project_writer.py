from hypothesis import example, given
from hypothesis import strategies as st

from jurat_domain.experiment import Experiment
from jurat_domain.project import Project
from jurat_formats.documents import parse_document
from jurat_formats.project_writer import project_text

TRICKY = [
    "no",
    "007",
    "1.10",
    "1e3",
    "~",
    "null",
    "true",
    "2027-01-02",
    "a\r\nb",
    " a\n\n",
    "a\x85b",
    "# a",
    "*a",
    "😀",
]
texts = (st.sampled_from(TRICKY) | st.text("a \n\t:#'\"\\-") | st.text(st.characters(codec="utf-8"))).filter(str.strip)


@given(texts)
@example("1e3")
@example("long  words " * 30)
def test_a_written_experiment_reads_back_the_same(text):
    check = {"tool_called": "t", "arguments": {"text": text, "others": [1, 1.5, 1e-7, True, None]}}
    scenario = {"id": "007", "prompt": text, "expectation": text, "evaluations": [{"id": "1e3", "check": check}]}
    experiment = Experiment.model_validate({"id": "no", "context": text, "scenarios": [scenario]})
    [read] = Project.model_validate(parse_document(project_text(experiment), is_json=False)).experiments
    assert read.model_dump_json(exclude_defaults=True) == experiment.model_dump_json(exclude_defaults=True)


def test_neither_defaults_nor_local_pins_are_written():
    workspace = {"path": "files", "pinned": {"root": "/here", "project_file": "/here/jurat.yaml"}}
    scenario = {"id": "s", "expectation": "Answers.", "time_limit": 600, "workspace": workspace}
    text = project_text(Experiment.model_validate({"id": "e", "workspace": workspace, "scenarios": [scenario]}))
    assert text.count("path: files") == 2 and "/here" not in text and "time_limit" not in text
