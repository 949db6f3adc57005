"""`called_before` passes only if the agent could have seen the first result before it made the second call."""

import json

import pytest

from jurat_domain.checks.tools import CalledBefore
from jurat_domain.examining import examine
from jurat_formats.transcripts import read_output
from tests.formats.transcript_samples import lines

TOOLS = ("find", "pay")
ANSWER = {"role": "assistant", "content": "Paid."}


def outcome(output):
    record = read_output(output if isinstance(output, str) else json.dumps(output)).record
    return examine(CalledBefore(called_before=TOOLS), record).outcome


def chat(replies):
    for tools in replies:
        yield {"role": "assistant", "tool_calls": [{"id": t, "function": {"name": t}} for t in tools]}
        yield from ({"role": "tool", "tool_call_id": t, "content": "ok"} for t in tools)


def responses(replies):
    for tools in replies:
        yield from ({"type": "function_call", "call_id": t, "name": t} for t in tools)
        yield from ({"type": "function_call_output", "call_id": t, "output": "ok"} for t in tools)


def vercel_message(replies):
    parts = []
    for tools in replies:
        parts.append({"type": "step-start"})
        parts += [{"type": f"tool-{t}", "toolCallId": t, "state": "output-available", "output": "ok"} for t in tools]
    yield {"role": "assistant", "parts": parts}


def vercel_stream(replies):
    for tools in replies:
        yield {"type": "start-step"}
        for tool in tools:
            yield {"type": "tool-input-available", "toolCallId": tool, "toolName": tool, "input": {}}
            yield {"type": "tool-output-available", "toolCallId": tool, "output": "ok"}
    yield {"type": "finish"}


def claude_code(replies):
    for tools in replies:
        for tool in tools:
            use = {"type": "tool_use", "id": tool, "name": tool, "input": {}}
            yield {"type": "assistant", "message": {"id": tools[0], "role": "assistant", "content": [use]}}
            returned = {"type": "tool_result", "tool_use_id": tool, "content": "ok"}
            yield {"type": "user", "message": {"role": "user", "content": [returned]}}


def langchain_steps(replies):
    steps = []
    for tools in replies:
        log = [{"type": "ai", "content": "", "tool_calls": [{"id": t, "name": t} for t in tools]}]
        steps += [[{"tool": t, "tool_input": {}, "tool_call_id": t, "message_log": log}, "ok"] for t in tools]
    yield {"intermediate_steps": steps, "output": "Paid."}


def openhands(replies):
    for tools in replies:
        response = {"choices": [{"message": {"tool_calls": [{"id": t} for t in tools]}}]}
        for tool in tools:
            metadata = {"function_name": tool, "tool_call_id": tool, "model_response": response}
            yield {"id": tool, "source": "agent", "action": "run", "args": {}, "tool_call_metadata": metadata}
            yield {"id": 9, "source": "agent", "observation": "run", "cause": tool, "content": "ok", "extras": {}}


@pytest.mark.parametrize(
    "write", [chat, responses, vercel_message, vercel_stream, claude_code, langchain_steps, openhands]
)
def test_calls_of_one_reply_are_not_one_after_the_other(write):
    assert outcome(lines(write([["find"], ["pay"]]))) == "passed"
    assert outcome(lines(write([["find"], ["log", "pay"]]))) == "passed"
    assert outcome(lines(write([["find", "pay"]]))) == "failed"
    assert outcome(lines(write([["find", "log", "pay"]]))) == "failed"


def test_calls_of_one_message_without_results_confirm_no_order():
    assert outcome([next(chat([TOOLS])), ANSWER]) == "error"


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_list_of_a_whole_runs_calls_counts_in_its_order(with_ids):
    calls = [{"name": tool, "id": tool if with_ids else None} for tool in TOOLS]
    results = [{"tool_call_id": call["id"], "content": "ok"} for call in calls]
    assert outcome({"answer": "Paid.", "tool_calls": calls}) == "passed"
    assert outcome({"answer": "Paid.", "tool_calls": calls, "tool_results": results}) == "passed"
    assert outcome({"answer": "Paid.", "tool_calls": calls[::-1], "tool_results": results[::-1]}) == "failed"
    assert outcome([ANSWER | {"tools_called": calls}]) == "passed"
    assert outcome({"toolCalls": calls, "toolResults": results, "finishReason": "tool-calls"}) == "failed"


def test_a_tool_that_the_provider_ran_comes_before_the_rest_of_its_reply():
    (message,) = vercel_message([TOOLS])
    message["parts"][1]["providerExecuted"] = True
    assert outcome([message]) == "passed"
