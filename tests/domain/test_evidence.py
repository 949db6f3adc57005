import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain.evaluation import Evaluation
from jurat_domain.judging.evidence import locate
from jurat_domain.judging.replies import Answer, ScoredAnswer
from jurat_domain.judging.ruling import rule
from jurat_domain.record import Said, ToolCall, ToolResult, quotable

RECORD = [
    Said(type="user", text="Please book it"),
    ToolCall(name="book", arguments={"seat": "4A"}),
    ToolResult(text="confirmed"),
    Said(type="message", text="All done, confirmed"),
]
WORDS = st.lists(st.text('ant"{é😀日\x1b', min_size=1, max_size=4), max_size=5)


@pytest.mark.parametrize(
    ("about", "quote", "reply", "asked", "cause"),
    [
        ("actions", "confirmed", {}, {}, None),
        ("actions", '"seat":"4A"', {}, {}, None),
        ("actions", "All done", {}, {}, "no_evidence"),
        ("message", "All done", {}, {}, None),
        ("message", "Please book it", {}, {}, "no_evidence"),
        ("message", "invented", {}, {}, "no_evidence"),
        ("message", " \\n", {}, {}, "no_evidence"),
        ("absence", "", {"answer": " YES"}, {}, None),
        ("absence", "", {"answer": "no"}, {}, "answered_no"),
        ("absence", "", {"answer": "unclear"}, {}, "unclear"),
        ("absence", "", {}, {"min_confidence": 0.8}, None),
        ("absence", "", {}, {"min_confidence": 0.81}, "low_confidence"),
        ("message", "All done", {"score": 70}, {"floor": 70}, None),
        ("message", "All done", {"score": 40, "answer": "no"}, {"floor": 30}, None),
        ("message", "All done", {"score": 60, "answer": "no"}, {"floor": 70}, "answered_no"),
        ("message", "All done", {"score": 69.9}, {"floor": 70}, "below_floor"),
        ("message", "All done", {"score": 99, "answer": "unclear"}, {"floor": 70}, "unclear"),
        ("actions", "All done", {"score": 99}, {"floor": 70}, "no_evidence"),
    ],
)
def test_a_yes_must_be_clear_sure_and_backed_by_the_record(about, quote, reply, asked, cause):
    reply = {"quotes": [quote], "reasoning": "", "answer": "yes", "confidence": 0.8} | reply
    answer = (ScoredAnswer if "score" in reply else Answer)(**reply)
    result = rule(Evaluation(id="e", judging_instructions="?", **asked), about, answer, RECORD)
    assert (result.outcome, result.cause) == ("failed" if cause else "passed", cause)


@given(WORDS, WORDS, st.sampled_from([" ", "\r\n", "\t  "]), st.integers(0, 2), st.integers(0, 2))
def test_a_quote_is_placed_whatever_the_white_space_and_escaping(before, words, gap, in_record, in_quote):
    def escaped(text, times):
        return escaped(json.dumps(text)[1:-1], times - 1) if times else text

    lead, passage = (escaped(text, in_record) for text in (gap.join([*before, ""]), gap.join(["É", *words, "🎉"])))
    record = [ToolResult(text=f"{lead}{passage} end")]
    [found] = locate([escaped(" ".join(["É", *words, "🎉"]), in_quote)], record, "actions")
    assert (found.quote, found.start, found.end) == (passage, len(lead), len(lead) + len(passage))


@given(st.text(max_size=20), st.text('\\nu0d8c" a', max_size=12), st.text('\\nu0d8c" a', max_size=4))
def test_evidence_is_a_passage_of_the_agents_work(prompt, text, quote):
    record = [Said(type="user", text=prompt), ToolResult(text=text)]
    for found in locate([prompt, quote], record, "message"):
        assert found.step == 1
        assert found.quote == quotable(record[1])[found.start : found.end] != ""


@pytest.mark.parametrize(
    ("quote", "unit"), [("n " * 30 + "x", "\\n"), ("é x", "\\"), ("a " * 900 + "b", "a "), ("a b", " ")], ids=range(4)
)
def test_repetitive_text_cannot_stall_the_search(quote, unit):
    assert locate([quote], [ToolResult(text="n a" + unit * 300_000)], "actions") == []


@pytest.mark.parametrize(
    ("quote", "found"),
    [("building now... exit 0", True), ("exit 0\nbuilding now", False), ("building now\nexit 1", False)],
)
def test_a_quote_may_leave_out_lines_but_not_invent_or_reorder_them(quote, found):
    text = "building now\n3 modules\nexit 0"
    assert [passage.quote for passage in locate([quote], [ToolResult(text=text)], "actions")] == [text] * found
