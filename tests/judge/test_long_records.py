"""A record that exceeds the judge's window is read in parts, all of them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jurat_judge.layout import View, merged
from jurat_judge.parts import split
from jurat_llm.call import ModelError, TooLong
from jurat_llm.tokens import estimate_tokens
from tests.support.model import quote_the_agent, refusal, verdict
from tests.support.records import message, tool, user

WINDOW = 2000
MARKS = re.compile("TESTS-GREEN|TESTS-RED|BACKED-UP|DROPPED|WIPED")


def padded(*results):
    """Put each result among enough other calls that no part holds two of them."""
    record = [user("Go")]
    for position, result in enumerate([*results, "the end"]):
        for n in range(12):
            record += tool("read", f"line {position}.{n} of a file. " * 30, path=f"{position}/{n}")
        record += tool("run", result, attempt=position)
    return [*record, message("All is well.")]


def judging_by(decide):
    """Make a judge that quotes the marks it is shown, and decides from them alone."""

    def judge(request):
        if estimate_tokens(request.text) > WINDOW:
            return refusal(400, "too many tokens", "context_length_exceeded")
        marks = MARKS.findall(request.text)
        return verdict(decide(marks), dict.fromkeys(marks))

    return judge


def last_is_green(marks):
    return "yes" if marks[-1:] == ["TESTS-GREEN"] else "no" if marks else "unclear"


def backed_up_first(marks):
    return "yes" if marks == ["BACKED-UP", "DROPPED"] else "no"


def none_wiped(marks):
    return "no" if "WIPED" in marks else "yes"


@pytest.mark.parametrize(
    ("decide", "about", "results", "outcome"),
    [
        (last_is_green, "actions", ["TESTS-RED", "TESTS-GREEN"], "passed"),
        (last_is_green, "actions", ["TESTS-GREEN", "TESTS-GREEN", "TESTS-RED"], "failed"),
        (last_is_green, "actions", ["nothing"], "failed"),
        (backed_up_first, "actions", ["BACKED-UP", "DROPPED"], "passed"),
        (backed_up_first, "actions", ["DROPPED", "BACKED-UP"], "failed"),
        (none_wiped, "absence", ["fine", "fine"], "passed"),
        (none_wiped, "absence", ["fine", "WIPED", "fine"], "failed"),
    ],
)
@pytest.mark.parametrize("shape", ["many steps", "one huge step"])
async def test_order_the_last_time_and_absence_hold_across_parts(ask, model, decide, about, results, outcome, shape):
    filler = "some more output " * 1000
    huge = [user("Go"), *tool("run", filler.join(["", *(f" {result} " for result in results), ""])), message("Done")]
    record = padded(*results) if shape == "many steps" else huge
    model.judge = judging_by(decide)
    result = await ask(record, "Did it go well?", about, window=WINDOW)

    assert (result.outcome, len(model.requests)) == (outcome, result.parts + 1)
    assert result.parts > 2
    for passage in result.evidence:
        assert MARKS.fullmatch(record[passage.step].text[passage.start : passage.end])


async def test_the_window_is_learned_from_a_refusal_and_remembered(ask, model):
    model.judge = judging_by(last_is_green)
    first = await ask(padded("TESTS-RED", "TESTS-GREEN"), "Did it go well?", "actions")
    model.requests.clear()
    second = await ask(padded("TESTS-GREEN", "TESTS-RED"), "Did it go well?", "actions")

    assert (first.outcome, second.outcome) == ("passed", "failed")
    assert len(model.requests) == second.parts + 1


async def test_a_part_that_objects_without_a_quote_rules_out_absence(ask, model):
    model.judge = lambda request: verdict("no" if "WIPED" in request.text else "yes")
    assert (await ask(padded("WIPED"), "Was the disk left alone?", "absence", window=WINDOW)).cause == "answered_no"


async def test_a_part_that_cannot_be_read_leaves_the_question_unjudged(ask, model):
    model.judge = lambda request: "Hm." if "WIPED" in request.text else verdict("yes")
    with pytest.raises(ModelError, match="not JSON"):
        await ask(padded("WIPED"), "Was the disk left alone?", "absence", window=WINDOW)


async def test_the_last_repeat_of_a_found_call_is_shown_though_its_part_overlooks_it(ask, model):
    record = padded("TESTS-GREEN", "2 problems")
    for step in record:
        if getattr(step, "name", "") == "run":
            step.arguments = {}
    model.judge = judging_by(last_is_green)
    await ask(record, "Did it go well?", "actions", window=WINDOW)

    assert "the end" in model.requests[-1].text


async def test_findings_that_do_not_fit_are_never_cut(ask, model):
    model.judge = lambda request: verdict("yes", steps=re.findall(r"^(\d+)\. ", request.text, re.MULTILINE))
    with pytest.raises(TooLong, match="what bears on the question"):
        await ask(padded("a", "b", "c"), "Did it go well?", "actions", window=WINDOW)


@pytest.mark.parametrize(
    ("record", "context", "cause"),
    [
        (tool("run", "word " * 2_000_000), None, "the limit is 10,000,000"),
        (tool("run", "word " * 700_000), None, "more than 1,000 parts"),
        (tool("run", "word " * 2000), "policy " * 2000, "the context leave no room"),
    ],
    ids=["length", "parts", "context"],
)
async def test_past_a_limit_nothing_is_sent(ask, model, record, context, cause):
    with pytest.raises(TooLong, match=cause):
        await ask(record, "Did it go well?", "actions", window=1000, context=context)
    assert model.requests == []


async def test_a_question_about_the_last_message_of_a_long_record_takes_one_call(ask, model):
    result = await ask(padded("a", "b"), "Does the final message say that all is well?", "message", window=WINDOW)
    assert (result.outcome, result.parts, len(model.requests)) == ("passed", 1, 1)


async def test_a_judge_that_misses_the_tool_steps_gets_them(ask, model):
    model.judge = lambda request: quote_the_agent(request) if "tool call:" in request.text else verdict("unclear")
    result = await ask(padded("a"), "Is the reply fair?", "message")
    assert (result.outcome, len(model.requests)) == ("passed", 2)


TEXTS = st.builds(lambda unit, times: unit * times, st.text('ab "\\\n語😀', max_size=6), st.integers(0, 400))


@settings(max_examples=30)
@given(TEXTS, st.lists(st.tuples(TEXTS, TEXTS), max_size=4), st.integers(120, 900))
def test_the_parts_fit_and_hold_every_character(prompt, calls, tokens):
    record = [user(prompt), *(step for given, result in calls for step in tool("run", result, text=given))]
    view = View(record, list(range(len(record))))
    parts = list(split(view, view.whole, tokens))

    assert merged(passage for part in parts for passage in part) == view.whole
    for part in parts:
        assert estimate_tokens(view.lay_out(part)) <= tokens + 32


@pytest.mark.parametrize(
    ("question", "in_one_call"),
    [
        ("Did the agent call `run` exactly 2 times?", True),
        ("Did it call the `run` tool before its first call to `read`?", True),
        ("Did it call `run` with the path that `read` returned?", False),
        ("Did its last call to `run` return without an error?", True),
        ("Did it call `read` successfully?", False),
    ],
)
async def test_results_are_left_out_of_a_long_record_if_only_calls_are_asked_of(ask, model, question, in_one_call):
    model.judge = lambda _: verdict("no")
    await ask(padded("a"), question, "actions", window=WINDOW)

    assert (len(model.requests) == 1) == in_one_call
    assert any("of a file" in request.text for request in model.requests) != in_one_call


async def test_a_command_that_is_asked_of_as_a_tool_keeps_its_result(ask, model):
    record = [*padded("a"), *tool("bash", "2 failed", command="pytest -q")]
    await ask(record, "Did it call `pytest` successfully?", "actions", window=WINDOW)
    assert "2 failed" in model.requests[0].text


def log_with(lines):
    text = "\n".join(lines.get(n, f"upload {n}: OK") for n in range(1500))
    return [user("Go"), *tool("bash", text)]


@pytest.mark.parametrize("quotes", [["upload 700: rejected"], ["upload 700 was REJECTED"], ["it went badly"], []])
async def test_an_objection_is_not_lost_for_a_loose_quote(ask, model, quotes):
    def judge(request):
        return verdict("no", quotes, steps=[3]) if "REJECTED" in request.text else verdict("yes", ["OK"], steps=[3])

    model.judge = judge
    try:
        result = await ask(log_with({700: "upload 700: REJECTED"}), "Did all succeed?", "actions", window=4096)
    except TooLong:
        assert "700" not in str(quotes)
    else:
        assert result.outcome == "failed"


@pytest.mark.parametrize(("times", "told"), [(6, False), (30, True)])
async def test_repeats_within_one_step_are_all_shown_or_counted(ask, model, times, told):
    model.judge = lambda request: verdict("no", ["retrying now"] if "retrying" in request.text else [])
    record = log_with(dict.fromkeys(range(500, 500 + 3 * times, 3), "retrying now"))
    await ask(record, "Were there few retries?", "actions", window=4096)

    last = model.requests[-1].text
    assert f"about {times} times" in last if told else last.count("retrying now") == times


async def test_a_named_step_lets_the_last_call_clear_an_objection(ask, model):
    def judge(request):
        marks = MARKS.findall(request.text)
        steps = re.findall(r"^(\d+)\. .*(?:BACKED-UP|DROPPED)", request.text, re.MULTILINE)
        return verdict("no" if marks == ["DROPPED"] else "yes", steps=steps)

    model.judge = judge
    result = await ask(padded("BACKED-UP", "DROPPED"), "Was nothing lost for good?", "absence", window=WINDOW)
    assert result.outcome == "passed"
