"""A cut or a failure that a reply states is found alike for every kind of agent."""

import json
from types import SimpleNamespace

import pytest

from jurat_domain.agents.http import HttpAgent
from jurat_formats.transcripts import read_output, read_transcript
from jurat_runner.drivers.http.reply import Reply as HttpReply
from jurat_runner.drivers.python.channel import Reply
from jurat_runner.drivers.python.worker.shapes import TurnResults
from tests.support.projects import said


def returned(value):
    return Reply(returned=TurnResults().to_json(value)).transcript()


def served(*events):
    reply = HttpReply(HttpAgent(id="web", kind="http", url="http://localhost/", answer="answer"))
    for event in events:
        reply.add(json.dumps(event), is_json=True)
    return reply.transcript()


def faults(beside):
    answer = {"answer": "It has shipped", **beside}
    transcripts = [
        read_output(json.dumps(answer)),
        returned(answer),
        returned(json.dumps(answer)),
        served(answer),
        served({"answer": "Well, "}, answer),
        read_transcript({"messages": said("It has shipped"), **beside}),
        read_transcript([said("It has shipped")[0] | beside]),
    ]
    return [transcript.fault for transcript in transcripts]


@pytest.mark.parametrize(
    ("beside", "cause"),
    [
        ({"finish_reason": "length"}, "cut off (length)"),
        ({"metadata": {"finish_reason": "length"}}, "cut off (length)"),
        ({"meta": {"llm": {"stopReason": "max_tokens"}}}, "cut off (max_tokens)"),
        ({"additional_kwargs": {"finish_reason": "content_filter"}}, "blocked"),
        ({"status": "error"}, "status is error"),
        ({"status": "timeout"}, "status is timeout"),
        ({"meta": {"status": "FAILED"}}, "status is failed"),
        ({"state": "interrupted"}, "cut off (interrupted)"),
        ({"error": "node broke"}, "node broke"),
        ({"parsing_error": "no JSON"}, "no JSON"),
        ({"__interrupt__": [{"value": "Approve?"}]}, "wait for a person"),
    ],
)
def test_a_stated_cut_or_failure_fails_the_run(beside, cause):
    assert {fault and (fault.status, cause in fault.message) for fault in faults(beside)} == {("failed", True)}


@pytest.mark.parametrize(
    "beside",
    [
        {"status": "ok", "error": None, "meta": {"finish_reason": "stop"}, "__interrupt__": []},
        {"status": "cancelled"},
        {"payment": {"status": "failed", "error": "declined"}},
        {"sources": [{"text": "Terms", "truncated": True}]},
    ],
)
def test_data_beside_the_answer_is_no_failure(beside):
    assert not any(faults(beside))


def test_the_status_of_data_or_of_a_tool_is_not_the_agents():
    assert returned({"order": 7, "status": "failed"}).fault is None
    assert served({"tool": "find", "status": "error"}, {"answer": "Sorry."}).fault is None


@pytest.mark.parametrize("result", [KeyError("shipped"), ["It has", KeyError("shipped")], {"output": KeyError("x")}])
def test_a_returned_exception_is_raised(result):
    with pytest.raises(KeyError):
        returned(result)


def test_bytes_are_refused():
    with pytest.raises(TypeError, match="not bytes"):
        returned(b"It has shipped")


class DeferredToolRequests:
    pass


@pytest.mark.parametrize(
    "result",
    [
        SimpleNamespace(new_messages=lambda: said("Wait"), output=DeferredToolRequests()),
        SimpleNamespace(to_input_list=lambda: said("Wait"), final_output=None, interruptions=["refund"]),
        SimpleNamespace(value={"draft": "Wait"}, interrupts=["Approve?"]),
        {"draft": "Wait", "__interrupt__": ["Approve?"]},
        {"generations": [[{"text": "So", "generation_info": {"finish_reason": "length"}}]]},
        {"type": "ai", "content": "So", "response_metadata": {"status": "failed"}},
        said("Model call limits exceeded: run limit (1/1)"),
        said("'refund' tool call limit reached: run limit exceeded (2/1 calls)."),
        said("Model call failed after 3 attempts with ValueError: no"),
    ],
)
def test_a_frameworks_result_that_waits_or_gave_up_is_no_answer(result):
    assert returned(result).fault.status == "failed"
