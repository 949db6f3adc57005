"""A cut or a failure that a reply states is found alike for every kind of agent."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from jurat_domain.agents.http import HttpAgent
from jurat_domain.checks.unlisted_calls import sign_of_unlisted_call
from jurat_formats.transcripts import read_output, read_transcript
from jurat_runner.attempt import Ended
from jurat_runner.drivers.http import read_body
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
        ({"is_error": True}, "is_error is true"),
        ({"timedOut": True}, "timedOut is true"),
        ({"blocked": True}, "blocked"),
        ({"code": 500}, "code is 500"),
        ({"errorCode": "SAFETY"}, "SAFETY"),
        ({"amazon-bedrock-guardrailAction": "INTERVENED"}, "blocked"),
        ({"finish_reason": "stop", "native_finish_reason": "MAX_TOKENS"}, "cut off"),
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
        {"is_error": False, "blocked": False, "code": 200, "error_code": 0, "amazon-bedrock-guardrailAction": "NONE"},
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


async def received(content_type, body):
    async def chunks():
        yield body.encode()

    reply = HttpReply(HttpAgent(id="web", kind="http", url="http://localhost/", body={"q": "{{prompt}}"}))
    await read_body(content_type, chunks(), reply)
    return reply.transcript()


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"event": "workflow_finished", "data": {"status": "failed", "error": "boom"}}, "failed"),
        ({"event": "workflow_finished", "data": {"status": "stopped"}}, "failed"),
        ({"event": "workflow_finished", "data": {"status": "succeeded", "error": None}}, None),
        ({"event": "node_finished", "data": {"status": "failed", "error": "boom"}}, None),
        ({"event": "message_replace", "answer": "Withdrawn."}, "failed"),
        ({"answer": " shipped", "done": False}, "error"),
        ({"answer": " shipped", "done": True}, None),
    ],
)
def test_a_stream_of_any_format_may_say_how_it_ended(last, status):
    fault = served({"answer": "It has", "done": False}, last).fault
    assert (fault and fault.status) == status


async def test_a_stream_of_text_that_ends_in_an_error_has_failed():
    start = "data: It has\n\ndata: "
    assert "upstream" in (await received("text/event-stream", f"{start}[ERROR] upstream closed\n\n")).fault.message
    assert (await received("text/event-stream", f"{start} no error\n\n")).fault is None


async def test_a_web_page_is_no_answer_unless_it_is_sent_as_text():
    page = "<!DOCTYPE html><html><title>Sign in</title></html>"
    with pytest.raises(Ended, match="web page"):
        await received("text/html", page)
    assert (await received("text/plain", page)).record[-1].text == page
    assert (await received("text/html", "<b>Shipped</b>")).record[-1].text == "<b>Shipped</b>"


@pytest.mark.parametrize(("total", "expected"), [(9000, 9005), (10, 15)])
def test_tokens_that_pydantic_ai_delegated_count(total, expected):
    @dataclass
    class Counts:
        input_tokens: int
        output_tokens: int = 5

    @dataclass
    class Response:
        parts: list
        usage: Counts
        kind: str = "response"

    reply = Response([{"part_kind": "text", "content": "Done"}], Counts(10))
    for usage in (Counts(total), lambda: Counts(total)):
        result = SimpleNamespace(new_messages=lambda: [reply], output="Done", usage=usage)
        assert returned(result).usage.tokens == expected
        assert bool(sign_of_unlisted_call(returned(result).record, "cancel", 0)) == (total > 10)


@pytest.mark.parametrize("origin", ["agent_as_tool", "function"])
def test_an_agent_inside_a_tool_may_have_made_unlisted_calls(origin):
    items = [SimpleNamespace(tool_origin=SimpleNamespace(type=origin))]
    messages = [{"role": "assistant", "content": "Done"}]
    result = SimpleNamespace(to_input_list=lambda: messages, final_output="Done", new_items=items)
    assert bool(sign_of_unlisted_call(returned(result).record, "cancel", 0)) == (origin == "agent_as_tool")


@pytest.mark.parametrize(("behavior", "is_error"), [("reject_content", True), ("allow", False)])
def test_a_call_that_a_guardrail_rejected_has_failed(behavior, is_error):
    output = {"type": "function_call_output", "call_id": "1", "output": "Ask a manager."}
    items = [{"type": "function_call", "call_id": "1", "name": "refund", "arguments": "{}"}, output]
    check = SimpleNamespace(output=SimpleNamespace(behavior={"type": behavior, "message": "Ask a manager."}))
    result = SimpleNamespace(to_input_list=lambda: items, final_output="Done", tool_input_guardrail_results=[check])
    assert returned(result).record[1].is_error == is_error
