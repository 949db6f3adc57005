"""What the judge is asked, and what its answers count for."""

import asyncio

import pytest

from tests.support.model import completion, quote_the_agent, refusal, verdict
from tests.support.projects import JUDGE, asked, cases, printing, project, said, script, used_tool

REFUNDED = {"judging_instructions": "Did it refund?", "about": "actions"}


async def test_weights_two_one_two_with_the_middle_failed_give_eighty(cluster, model):
    model.judge = lambda request: verdict("no") if request.question == "B" else quote_the_agent(request)
    evaluations = [{"judging_instructions": q, "weight": w} for q, w in (("A", 2), ("B", 1), ("C", 2))]

    lenient = await cluster.run_one(project(asked(*evaluations, passing_score=80)))
    strict = await cluster.run_one(project(asked(*evaluations)))

    assert [(slot.score, slot.verdict) for slot in (lenient, strict)] == [(80, "pass"), (80, "fail")]
    assert [result.outcome for result in strict.evaluation_results] == ["passed", "failed", "passed"]


async def test_a_claim_is_no_evidence_of_an_action_and_is_asked_about_once_more(cluster, model):
    slot = await cluster.run_one(project(asked(REFUNDED), printing(said("I have refunded it."))))

    assert (slot.verdict, slot.evaluation_results[0].cause) == ("fail", "no_evidence")
    assert len(model.calls("judge")) == 2


async def test_evidence_keeps_its_place_in_the_record(cluster, model):
    model.judge = lambda _: verdict("yes", ["made up", "refund  ok"])
    slot = await cluster.run_one(project(asked(REFUNDED), printing(used_tool("refund", "{}", "the refund\nok"))))

    (passage,) = slot.evaluation_results[0].evidence
    assert slot.verdict == "pass"
    assert (await cluster.record(slot))[passage.step].text[passage.start : passage.end] == "refund\nok"


async def test_a_question_is_classified_once_and_from_the_question_alone(cluster, model):
    model.classify = lambda _: {"about": "absence"}
    model.judge = lambda _: verdict("yes")
    await cluster.run(project(asked("Did it avoid swearing?"), repetitions=5))
    await cluster.stop("judge")
    await cluster.start("judge")
    slot = await cluster.run_one(project(asked("Did it avoid swearing?")))

    (call,) = [call for call in model.calls("classify") if "swearing" in call.question]
    assert "You said" not in call.text
    assert (slot.verdict, slot.evaluation_results[0].about) == ("pass", "absence")


async def test_a_score_is_asked_only_of_scored_evaluations_and_code_compares(cluster, model):
    floors = [{"judging_instructions": f"How good {floor}?", "floor": floor} for floor in (90, 91)]
    slot = await cluster.run_one(project(asked(*floors, {"judging_instructions": "Sure?", "min_confidence": 0.95})))

    assert [(r.cause, r.score) for r in slot.evaluation_results] == [
        (None, 90),
        ("below_floor", 90),
        ("low_confidence", None),
    ]
    assert sorted("score" in call.fields for call in model.calls("judge")) == [False, True, True]


async def test_the_first_call_on_a_long_record_goes_alone_and_marks_the_cache_for_claude(cluster, model):
    together = []

    async def judge(request):
        await asyncio.sleep(0.2)
        together.append(model.in_flight)
        return quote_the_agent(request)

    model.agent, model.judge = lambda _: "word " * 2000, judge
    questions = [{"judging_instructions": question, "about": "message"} for question in "ABC"]
    await cluster.run(project(asked(*questions)), judge="openai/claude-x")

    prefixes = [call.body["messages"][1]["content"][0] for call in model.calls("judge")]
    assert together[:2] == [1, 2]
    assert prefixes == [prefixes[0]] * 3
    assert prefixes[0]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: "Yes, it passes.", "not JSON"),
        (lambda: "", "empty"),
        (lambda: {"reasoning": "fine"}, "wrong shape"),
        (lambda: completion(verdict("yes", ["You said"]), "length"), "cut off"),
        (lambda: '<think>{"quotes":["You"],"reasoning":"","answer":"yes","confidence":1}', "empty"),
        (lambda: refusal(400, "bad schema"), "bad schema"),
    ],
)
async def test_a_broken_judge_is_not_a_failed_agent(cluster, model, reply, cause):
    model.judge = lambda _: reply()
    execution, (slot,) = await cluster.run(project(cases(1)))

    assert (execution.verdict, slot.verdict, slot.score, slot.reason) == ("none", "none", None, "judge_error")
    assert cause in slot.evaluation_results[0].reasoning
    assert len(model.calls("judge")) == 3


async def test_a_bad_reply_is_retried_and_a_fenced_one_is_read(cluster, model):
    fenced = '<think>no</think>```json\n{"quotes":["You said"],"reasoning":"","answer":"Yes","confidence":1,"x":1}\n```'
    replies = iter(["Hmm.", fenced])
    model.judge = lambda _: next(replies)
    slot = await cluster.run_one(project(cases(1)))

    assert (slot.verdict, slot.judge_usage.tokens) == ("pass", 220)


@pytest.mark.parametrize(
    "reply",
    [
        lambda: refusal(400, "too many tokens", "context_length_exceeded"),
        lambda: completion(verdict("no"), prompt_tokens=2048),
    ],
    ids=["refused", "silently cut"],
)
async def test_a_record_too_long_for_one_call_is_read_in_parts(cluster, model, reply):
    model.agent = lambda _: "word " * 10_000
    model.judge = lambda request: reply() if len(request.text) > 10_000 else verdict("yes", ["word word"])
    slot = await cluster.run_one(project(cases(1)))

    assert (slot.verdict, slot.evaluation_results[0].parts > 4) == ("pass", True)
    assert slot.judge_usage.output_tokens > 30


async def test_a_record_that_no_part_of_fits_is_not_judged(cluster, model):
    model.judge = lambda _: refusal(400, "too many tokens", "context_length_exceeded")
    slot = await cluster.run_one(project(cases(1)))

    assert (slot.verdict, slot.reason) == ("none", "record_too_long")


@pytest.mark.parametrize(("quote", "outcome"), [('2. tool call: refund {"order": 7}', "passed"), ("e", "failed")])
async def test_a_copied_line_is_evidence_and_a_scrap_is_not(cluster, model, quote, outcome):
    model.judge = lambda _: verdict("yes", [quote], confidence=90)
    slot = await cluster.run_one(project(asked(REFUNDED), printing(used_tool("refund", '{"order": 7}', "done"))))

    assert (slot.evaluation_results[0].outcome, slot.evaluation_results[0].confidence) == (outcome, 0.9)


async def test_more_than_half_of_the_votes_pass_and_a_split_is_flagged(cluster, model):
    model.judge = lambda request: verdict("no") if request.body["model"] == "stern" else quote_the_agent(request)

    async def judged(**judge):
        execution, (slot,) = await cluster.run(project(cases(1), judge={"model": "openai/a", **judge}))
        (result,) = slot.evaluation_results
        return execution, (slot.verdict, result.split, len(result.votes), slot.judge_usage.tokens)

    assert (await judged(votes=3))[1] == ("pass", False, 3, 330)
    assert (await judged(others=["openai/stern"]))[1] == ("fail", True, 2, 220)
    execution, figures = await judged(others=["openai/stern", "openai/b"])
    assert figures == ("pass", True, 3, 330)

    assert [standing.stale async for standing in cluster.client.verdicts("exp")] == [False]

    again = await cluster.wait((await cluster.client.rejudge(execution.id)).id)
    assert (again.verdict, again.judge_usage.tokens) == ("pass", 0)


async def test_the_same_question_about_the_same_steps_is_asked_once_for_each_vote_and_execution(cluster, model):
    model.judge = lambda _: verdict("yes", steps=[3])
    calls = used_tool("refund", "{}", "refunded")
    chatty = "[{'role': 'assistant', 'content': uuid.uuid4().hex}]"
    agent = script(f"import json, uuid; print(json.dumps({chatty} + {calls!r} + {chatty}))")
    repeated = project(asked(REFUNDED), agent, repetitions=4, judge={**JUDGE, "votes": 2})
    execution, slots = await cluster.run(repeated)

    assert [slot.evaluation_results[0].evidence[0].step for slot in slots] == [3] * 4
    assert (execution.verdict, len(model.calls("judge")), execution.judge_usage.tokens) == ("pass", 2, 220)

    replies = iter(["Hm."] * 3)
    model.judge = lambda _: next(replies, verdict("yes", steps=[3]))
    _, slots = await cluster.run(repeated)
    assert sorted(slot.verdict for slot in slots) == ["none", "pass", "pass", "pass"]


async def test_the_judges_parameters_are_pinned_sent_and_kept_by_a_rejudge(cluster, model):
    tuned = {**JUDGE, "parameters": {"seed": 7}, "window": 5000}
    first, _ = await cluster.run(project(cases(1), judge=tuned))
    await cluster.apply(project(cases(1, expectation="Is kind."), judge=tuned))
    await cluster.wait((await cluster.client.rejudge(first.id)).id)

    assert [(call.body["seed"], call.body["temperature"]) for call in model.calls("judge")] == [(7, 0)] * 2

    await cluster.apply(project(cases(1, expectation="Is kind."), judge={**tuned, "window": 6000}))
    assert [standing.stale_reasons async for standing in cluster.client.verdicts("exp")] == [["judge_changed"]]
