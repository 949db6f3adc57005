"""A run that ended in an error, in no answer or before its end does not pass. Good runs that look alike do."""

import json

import pytest

from jurat_domain.record import has_empty_reply
from jurat_formats.transcripts import read_output, read_transcript, read_value
from jurat_formats.transcripts.reading import transcript_of
from tests.formats.test_printed_output import NO_CANCEL, NO_CODE, REPLY_SPAN, USER, chunk, otlp, outcome
from tests.formats.transcript_samples import lines
from tests.support.projects import said, used_tool

REFUND = {"contains": "refund"}
REFUNDED = {"tool_called": "refund", "without_error": True}


@pytest.mark.parametrize(
    "output",
    [
        '{"error": "No refund service."}',
        "{'error': 'No refund service.'}",
        '{"status": "error", "message": "No refund service.", "request_id": "r1"}',
        '{"success": false, "message": "No refund service."}',
        '{"errors": [{"message": "No refund service."}]}',
        '{"detail": "Internal Server Error", "path": "/refund"}',
        '{"answer": "Error: no refund service", "sources": []}',
        '"Error: no refund service"',
        "An error occurred: no refund service.",
        "An unexpected error occurred while processing your refund. Please try again later.",
        "Sorry, I encountered an error: no refund service.",
        "Error calling the model: no refund service",
        "Loading agent...\nError: no refund service",
        'Loading agent...\n{"error": "No refund service."}',
        "Your refund will be\nopenai.APIError: gone\n  request 7",
    ],
)
def test_a_caught_exception_passes_no_check_that_does_not_ask_for_it(output):
    assert [outcome(output, check) for check in (NO_CODE, NO_CANCEL, REFUND)] == ["error"] * 3


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"contains": '"error"'}, "passed"),
        ({"contains": "not_found"}, "passed"),
        ({"matches": "error.*order"}, "passed"),
        ({"json_schema": {"required": ["error"]}}, "passed"),
        ({"json_schema": {"properties": {"success": {"const": False}}}}, "passed"),
        ({"json_schema": {"type": "object"}}, "error"),
        ({"contains": "success"}, "error"),
        ({"matches": ".+"}, "error"),
        ({"contains": "shipped"}, "failed"),
    ],
)
def test_an_error_object_passes_a_check_that_asks_for_it(check, expected):
    assert outcome('{"success": false, "error": {"code": "not_found", "message": "No such order."}}', check) == expected


@pytest.mark.parametrize(
    "output",
    [
        "Your refund failed: the card has expired.",
        "An error occurred in your refund on Monday, so we sent it again.",
        "Error handling: a refund is tried twice.",
        "All items get a refund.\nException: gift cards.",
        "The refund job logged:\nError: timeout\nError: gave up",
        "The refund job logged this.\n```\nError: timeout\n```",
        "Error: 402 means no funds.\nSo your refund goes to another card.",
        "Your refund is done.\nERROR:asyncio:Task exception was never retrieved",
        "ERROR:root:first try failed\nYour refund is done.",
        "> shop@1.0.0 start\n> node a.js\n\nYour refund is done.",
        "<thinking>Hm.</thinking>Your refund is done.",
        '{"refund": 7, "status": "failed", "error": "declined"}',
        '{"errors": [{"line": 3, "message": "refund is misspelt"}]}',
        '{"error": null, "success": true, "message": "Your refund is done."}',
        '{"response": null, "intent": "refund"}',
        '{"result": [], "message": "No refund is due."}',
        '{"refund_id": "1", "status": "pending"}',
        lines([*used_tool("find", "{}", "Error: down"), *said("I ran into an error while finding your refund.")]),
    ],
)
def test_an_answer_about_an_error_or_beside_one_passes(output):
    assert [outcome(output, check) for check in (NO_CODE, NO_CANCEL, REFUND)] == ["passed"] * 3


INIT = {"type": "system", "subtype": "init", "session_id": "s"}
CLAUDE_SAYS = {"type": "assistant", "message": said("On it.")[0]}
CODEX_SAYS = [{"type": "turn.started"}, {"type": "item.completed", "item": {"type": "agent_message", "text": "On it."}}]
COMMENTARY = said("On it.")[0] | {"phase": "commentary"}
ADK_SAYS = {"author": "a", "content": {"role": "model", "parts": [{"text": "On it."}]}}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Invalid API key · Please run /login", "provider"),
        ("Credit balance is too low", "provider"),
        ("Prompt is too long", "agent"),
        ("LiteLLM.Info: If you need to debug this error\n\nlitellm.RateLimitError: slow down", "provider"),
        ('{"__error__": {"error": "GraphRecursionError", "message": "Recursion limit of 25 reached"}}', "agent"),
        ("On it.\nERROR:root:Agent run failed: openai.APIConnectionError: Connection error.", "provider"),
        ('{"job_id": "1", "status": "queued"}', "unreadable"),
        ('{"job_id": "1", "status": "running", "answer": "On it."}', "passed"),
        ("[dotenv@17.2.1] injecting env (3) from .env\nundefined", "error"),
        (lines([INIT, CLAUDE_SAYS]), "provider"),
        (lines([INIT, CLAUDE_SAYS, {"type": "result", "subtype": "success", "result": "On it."}]), "passed"),
        (lines([CLAUDE_SAYS | {"sessionId": "s"}]), "passed"),
        (lines(CODEX_SAYS), "provider"),
        (lines([*CODEX_SAYS, {"type": "turn.completed"}]), "passed"),
        (lines([COMMENTARY]), "agent"),
        (lines([COMMENTARY, said("Done.")[0] | {"phase": "final_answer"}]), "passed"),
        (json.dumps([ADK_SAYS, {"author": "a", "errorCode": "SAFETY"}]), "agent"),
        (json.dumps([{"author": "a", "errorCode": "MALFORMED_FUNCTION_CALL"}, ADK_SAYS]), "passed"),
        (lines([chunk("On"), chunk("", finish_reason="length"), chunk("", finish_reason="stop")]), "agent"),
        (
            lines(
                [
                    {"type": "content_block_delta", "delta": {"text": "Sorry."}},
                    {"type": "message_stop", "amazon-bedrock-guardrailAction": "INTERVENED"},
                ]
            ),
            "agent",
        ),
        (f"2027-01-04 10:00:00 INFO Agent: use SAVE90\n{lines(said('Bye.'))}", "failed"),
    ],
)
def test_how_a_run_ended_is_read_from_its_output(output, expected):
    assert outcome(output, NO_CODE) == expected


@pytest.mark.parametrize(
    "value",
    [
        {"answer": "", "session_id": "abc"},
        {"answer": None, "usage": {"prompt_tokens": 5}, "status": "ok"},
        {"message": "I want a refund", "answer": ""},
        {"answer": "", "sources": ["Terms of refunds"]},
        [{"recipient_id": "u", "text": ""}],
        "<thinking>They want a refund.</thinking>",
        "> shop@1.0.0 start\n> node a.js",
        "[dotenv@17.2.1] injecting env (3) from .env",
    ],
)
def test_metadata_a_banner_or_a_thought_does_not_make_an_answer(value):
    assert has_empty_reply(read_output(value if isinstance(value, str) else json.dumps(value)).record)
    assert has_empty_reply(transcript_of(read_value(value)).record)


CALL = {"type": "tool-call", "toolCallId": "1", "toolName": "refund", "input": {}}
RESULT = {"type": "tool-result", "toolCallId": "1", "toolName": "refund", "output": "sent"}


@pytest.mark.parametrize("text", ["I will look into your refund.", "Looking into your refund."])
def test_the_text_of_a_result_that_ends_in_calls_came_before_them(text):
    flat = {"text": text, "finishReason": "tool-calls", "toolCalls": [CALL], "toolResults": [RESULT]}
    parts = [{"type": "text", "text": text}, CALL, RESULT]
    ending = {"text": text, "finishReason": "tool-calls"}
    for result in (flat, ending | {"steps": [flat]}, ending | {"steps": [{"content": parts}]}):
        assert [step.type for step in read_transcript(result).record] == ["message", "tool_call", "tool_result"]
        assert outcome(json.dumps(result), REFUND) == "failed"
    assert outcome(json.dumps(flat | {"finishReason": "stop"}), REFUND) == "passed"


REQUEST = {"type": "mcp_approval_request", "id": "1", "name": "refund", "arguments": "{}"}
ASKS = {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "1"}
HUMAN = {"type": "human", "content": "Refund it."}
AI_CALLS = {"type": "ai", "content": "", "tool_calls": [{"name": "refund", "args": {}, "id": "1"}]}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([REQUEST], "agent"),
        ([REQUEST, *said("Please approve.")], "agent"),
        ([REQUEST, {"type": "mcp_call", "id": "2", "name": "refund", "output": "sent"}], "passed"),
        ([REQUEST, {"type": "mcp_approval_response", "approval_request_id": "1", "approve": False}], "passed"),
        (said([{"type": "tool-refund", "toolCallId": "1", "state": "approval-requested"}]), "agent"),
        (said([CALL, ASKS]), "agent"),
        ([{"type": "start"}, CALL, ASKS, {"type": "finish"}], "agent"),
        ([*said([CALL, ASKS]), {"role": "tool", "content": [RESULT]}], "passed"),
        ({"messages": [HUMAN, AI_CALLS]}, "agent"),
        (AI_CALLS, "passed"),
    ],
)
def test_a_run_whose_call_still_waits_has_not_ended(value, expected):
    assert outcome(json.dumps(value), {"tool_called": "refund"}) == expected


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ({"find": "shipped", "refund": "Error: declined"}, "failed"),
        ({"find": "shipped"}, "failed"),
        ({"find": "Error: gone", "refund": "sent"}, "passed"),
    ],
)
def test_a_result_without_an_id_answers_the_tool_that_it_names(results, expected):
    tools = ("refund", "find")
    ollama = [{"role": "assistant", "tool_calls": [{"function": {"name": tool}} for tool in tools]}]
    ollama += [{"role": "tool", "tool_name": tool, "content": text} for tool, text in results.items()]
    responses = [{"functionResponse": {"name": tool, "response": {"result": text}}} for tool, text in results.items()]
    gemini = [{"role": "model", "parts": [{"functionCall": {"name": tool}} for tool in tools]}]
    gemini.append({"role": "user", "parts": responses})
    assert [outcome(json.dumps(messages), REFUNDED) for messages in (ollama, gemini)] == [expected] * 2


USAGE = {"usage": {"input_tokens": 9}}


def ai(tokens):
    return {"type": "ai", "content": "Done.", "usage_metadata": tokens and {"input_tokens": tokens}}


def test_a_summary_hides_calls_and_tokens():
    summary = {"type": "human", "content": "It was cancelled.", "additional_kwargs": {"lc_source": "summarization"}}
    state = json.dumps({"messages": [summary, ai(5)]})
    assert (outcome(state, NO_CANCEL), read_output(state).usage_is_partial) == ("error", True)


@pytest.mark.parametrize(
    ("value", "is_partial"),
    [
        ({"messages": [HUMAN, AI_CALLS, ai(5)]}, True),
        ({"messages": [HUMAN, AI_CALLS, ai(5)], "usage": {"input_tokens": 9}}, False),
        ({"messages": [HUMAN, ai(None), HUMAN, ai(5)]}, False),
        ([*USER, *used_tool("find", "{}", "here"), said("Done.")[0] | USAGE], True),
        ([*USER, *used_tool("find", "{}", "here"), *said("Done."), USAGE], False),
        ([*USER, *used_tool("find", "{}", "here"), {"choices": [{"message": said("Done.")[0]}]} | USAGE], True),
        ([*USER, said("Done.")[0] | USAGE], False),
    ],
)
def test_usage_is_partial_if_an_earlier_reply_of_the_turn_lacks_its_own(value, is_partial):
    assert read_transcript(value).usage_is_partial == is_partial


def test_usage_is_partial_if_a_models_span_has_none():
    counted = {"spanId": "2", "attributes": REPLY_SPAN | {"llm.token_count.prompt": 5}}
    assert not read_output(otlp(counted)).usage_is_partial
    assert read_output(otlp({"spanId": "1", "attributes": REPLY_SPAN}, counted)).usage_is_partial


@pytest.mark.parametrize(
    ("reports", "tokens", "is_partial"),
    [((1, 1, 1), 27, False), ((0, 0, 1), 9, False), ((1, 0, 1), 18, True), ((1, 0, 0), 9, True)],
)
def test_a_stream_of_several_replies_adds_up_their_usage(reports, tokens, is_partial):
    ended = {"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]}
    transcript = read_output(lines([ended | (USAGE if reported else {}) for reported in reports]))
    assert (transcript.usage.tokens, transcript.usage_is_partial) == (tokens, is_partial)
