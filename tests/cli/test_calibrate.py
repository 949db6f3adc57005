"""Measuring a judge."""

import json

from tests.support.model import quote_the_agent, refusal, verdict
from tests.support.projects import said


def row(id, answer, label):
    return json.dumps(
        {"id": id, "prompt": "Hi", "messages": said(answer), "criterion": "Good?", "label": label, "why": "KEY"}
    )


def test_calibration_counts_each_kind_of_mistake_and_shows_the_judge_no_label(jurat, model):
    model.judge = lambda r: "Hm" if "broken" in r.text else verdict("no") if "poor" in r.text else quote_the_agent(r)
    rows = [("a", "fine", True), ("b", "poor", True), ("c", "fine", False), ("d", "poor", False), ("e", "poor", False)]
    file = jurat.write("\r\n\r\n".join(row(*each) for each in [*rows, ("f", "broken", False)]), "runs.jsonl")
    result = jurat.json("calibrate", file, "--judge", "openai/judge")

    assert [result[key] for key in ("rows", "false_passes", "false_fails", "errors", "balanced_accuracy")] == [
        6,
        1,
        1,
        1,
        50,
    ]
    assert result["interval"][0] < 30 < 70 < result["interval"][1]
    assert [wrong["id"] for wrong in result["wrong"]] == ["b", "c", "f"]
    assert len(model.calls("classify")) == 1
    assert not any("KEY" in call.text or "label" in call.text for call in model.requests)


def test_a_judge_that_passes_everything_scores_half_on_the_self_test(jurat):
    result = jurat.json("calibrate", JURAT_JUDGE="openai/judge")

    assert (result["balanced_accuracy"], result["false_passes"]) == (50, result["rows"] / 2)


def test_a_bad_line_is_named_before_any_call(jurat, model):
    done = jurat(
        "calibrate",
        jurat.write(row("a", "fine", True) + "\n" + row("b", "fine", "maybe"), "runs.jsonl"),
        "--judge=openai/j",
    )

    assert (done.returncode, model.requests) == (2, [])
    assert "runs.jsonl: line 2: label" in done.stderr


def test_finished_rows_are_reported_when_the_judge_cannot_go_on(jurat, model):
    model.judge = lambda r: refusal(401) if "later" in r.text else quote_the_agent(r)
    file = jurat.write(row("a", "fine", True) + "\n" + row("b", "later", True), "runs.jsonl")
    done = jurat("calibrate", file, "--judge=openai/j", "--concurrency=1", '--parameters={"seed": 7}')

    assert (done.returncode, model.requests[-1].body["seed"]) == (3, 7)
    result = json.loads(done.stdout)
    assert (result["rows"], result["wrong"], "cannot go on" in result["stopped"]) == (1, [], True)
