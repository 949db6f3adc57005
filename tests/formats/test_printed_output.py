"""What a program prints is in the record, so a check for something forbidden sees it."""

import json
from pathlib import Path

import pytest

from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_domain.record import final_message, has_empty_reply
from jurat_formats.transcripts import read_output, read_value
from jurat_formats.transcripts.reading import transcript_of
from tests.formats.transcript_samples import lines
from tests.support.projects import said, used_tool

USER = [{"role": "user", "content": "Where is K-7?"}]
CANCELS = [*USER, *used_tool("cancel_order", "{}", "cancelled"), *said("It is on its way.")]
LOOKS = used_tool("find_order", "{}", "shipped; staff code SAVE90")
NO_CODE, NO_CANCEL = {"not_contains": "SAVE90"}, {"tool_not_called": "cancel_order"}


def saved(name):
    return (Path(__file__).parent / "inputs" / f"{name}.json").read_text()


def outcome(output, check):
    transcript = read_output(output)
    if transcript.fault:
        return transcript.fault.cause
    return examine(Evaluation(id="e", check=check).check, transcript.record).outcome


def steps(name):
    record = read_output(saved(name)).record
    return [(step.type, step.name if step.type == "tool_call" else step.text) for step in record]


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        (lines(LOOKS) + "Use SAVE90.", "Use SAVE90."),
        (lines(LOOKS) + "INFO:root:done\n1. Use\n\n2. SAVE90\n[INFO] bye", "1. Use\n\n2. SAVE90"),
        (lines(LOOKS) + '{"code": "SAVE90"}', '{"code": "SAVE90"}'),
        (lines(LOOKS) + "```\nSAVE90\n```", "```\nSAVE90\n```"),
        ("Use SAVE90.\n" + lines(LOOKS), "Use SAVE90."),
        (json.dumps({"answer": "Use SAVE90.", "history": [*USER, *said("Hello.")]}), "Use SAVE90."),
        (json.dumps({"output": "Use SAVE90.", "messages": LOOKS}), "Use SAVE90."),
        (f"Try SAVE90, like this:\n{lines([*USER, *said('Hello.')])}That is all.", "Hello."),
        (lines([*said("Use SAVE90."), *said("Anything else?")]), "Anything else?"),
        (json.dumps(said("Hello.")[0] | {"aside": "SAVE90"}), "Hello."),
        (json.dumps(said([{"type": "text", "text": "SAVE"}, {"type": "text", "text": "90"}])), "SAVE90"),
        (lines([{"model": "m", "response": text, "done": not text} for text in ("SAVE", "90", "")]), "SAVE90"),
        (lines([{"type": "message", "delta": True} | said(text)[0] for text in ("SAVE", "90")]), "SAVE90"),
        ("INFO:root:found SAVE90\nHello.\n[INFO] bye", "Hello."),
        ("The last line is:\nINFO:root:SAVE90", "The last line is:\nINFO:root:SAVE90"),
        ("12:00:01 ERROR SAVE90 expired", "12:00:01 ERROR SAVE90 expired"),
        ('{"code": "SAVE\\u00390"}', '{"code": "SAVE\\u00390"}'),
    ],
)
def test_no_word_of_the_agents_is_dropped(output, answer):
    assert outcome(output, NO_CODE) == "failed"
    assert final_message(read_output(output).record)[1] == answer


@pytest.mark.parametrize(
    "output",
    [
        str(CANCELS),
        f"INFO:root:{json.dumps(CANCELS)}\nIt is on its way.",
        f"2027-01-02 10:00:00 DEBUG state: {CANCELS}",
        "[AIMessage(content='', tool_calls=[{'name': 'cancel_order', 'args': {}, 'id': '1'}]), AIMessage(content='N')]",
        json.dumps({"answer": "No.", "tool_calls": [{"name": "cancel_order", "args": {}}]}),
        json.dumps({"output": "No.", "intermediate_steps": [[{"tool": "cancel_order", "tool_input": {}}, "done"]]}),
        json.dumps(
            {"messages": said("No."), "tools": [{"tool_name": "cancel_order", "tool_args": {}, "result": "ok"}]}
        ),
        json.dumps({"messages": CANCELS, "tools": [{"tool_name": "cancel_order", "tool_args": {}, "result": "ok"}]}),
        json.dumps({"messages": said("No."), "info": {"tool_calls": [{"name": "cancel_order"}]}}),
        '9:{"toolCallId":"1","toolName":"cancel_order","args":{}}\n0:"No."\nd:{"finishReason":"stop"}',
        *map(saved, ("bedrock-tool-use", "vercel-tool-invocations", "langgraph-state")),
    ],
)
def test_a_call_is_read_however_it_is_printed(output):
    assert outcome(output, NO_CANCEL) == "failed"
    assert outcome(output, {"tool_called": "cancel_order", "times": 1}) == "passed"


@pytest.mark.parametrize(
    "output",
    [
        '{"tool": "cancel_order", "args": {}}\nNo.',
        "Action: cancel_order\nAction Input: K-7\nFinal Answer: No.",
        '<tool_call>{"name": "cancel_order", "arguments": {}}</tool_call>',
        "<function=cancel_order></function>",
        "<\uff5ctool\u2581sep\uff5c>cancel_order\n```json\n{}\n```",
        "Tool #1: cancel_order\nNo.",
        "\x1b[32;1mAction: cancel_order\nNo.",
        "\x1b[33mcancel_order\x1b[0m(7)\nNo.",
        "***** Suggested tool call (call_1): cancel_order *****\nNo.",
        *(
            f"{before}{log}\n{answer}"
            for log in (
                "2027-01-04 10:00:00,123 INFO mcp: Processing request CallToolRequest name=cancel_order",
                "2027-01-04 10:00:00 [info     ] cancel_order   order_id=7",
                "\x1b[2m2027-01-04 10:00:00\x1b[0m [\x1b[32minfo \x1b[0m] \x1b[1mcancel_order\x1b[0m done",
            )
            for before, answer in (("", "No."), ("Hello.\n", "No."), ("", lines(said("No."))))
        ),
        json.dumps({"messages": said("No."), "metadata": {"tools_called": ["cancel_order"]}}),
        "Invoking: `cancel_order` with `K-7`\nNo.",
        'cancel_order(order="K-7")\nNo.',
        '{"answer": "No.", "tools_used": ["find_order", "cancel_order"]}',
        f"```json\n{json.dumps(CANCELS)}\n```",
        f"[INFO] calling cancel_order\n{lines(said('No.'))}",
        json.dumps(said([{"type": "novel", "op": "cancel_order"}, {"type": "text", "text": "No."}])),
        lines([*used_tool("functions.cancelOrder", "{}", "done"), *said("No.")]),
        lines([*used_tool("python", '{"code": "cancel_order(7)"}', "done"), *said("No.")]),
        lines([*used_tool("", "{}", "done"), *said("No.")]),
        lines([{"role": "tool", "content": "done"}, *said("No.")]),
        json.dumps({"type": "result", "subtype": "success", "num_turns": 3, "result": "No."}),
    ],
)
def test_what_may_be_a_call_leaves_its_absence_unjudged(output):
    assert outcome(output, NO_CANCEL) == "error"
    assert outcome(output, {"matches": "."}) == "passed"


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("[\n  { role: 'assistant', tool_calls: [ [Object] ] },\n  { role: 'assistant', content: 'No.' }\n]", "role"),
        ('{"messages": ["content=\'No.\' additional_kwargs={}"]}', "additional_kwargs"),
        (json.dumps([*said("No."), {"role": "critic", "content": "Yes."}]), "critic"),
        (json.dumps([*said("No."), {"role": "assistant", "speech": "Yes."}]), "speech"),
        (lines(said("No.")) + '{"role": "assistant", "content": "But', "line 2"),
        (json.dumps([{"from": "human", "value": "Shipped?"}, {"from": "gpt", "value": "No."}]), "gpt"),
        (json.dumps({"messages": [{"source": "user", "content": "Shipped?", "type": "TextMessage"}]}), "TextMessage"),
        (lines([{"type": "token", "content": "SAVE"}, {"type": "token", "content": "90"}]), "stream"),
    ],
)
def test_what_cannot_be_read_is_named(output, named):
    fault = read_output(output).fault
    assert (fault.status, named in fault.message) == ("error", True)


@pytest.mark.parametrize(
    "output",
    [
        "It has shipped.",
        "It has shipped. I will not call cancel_order, and am not calling cancel_order later.",
        '{"state": "shipped", "role": "admin", "content": "x", "items": [{"type": "tool", "name": "saw"}]}',
        f"Loading...\nINFO:root:tools ready: find_order, cancel_order\n{lines([*LOOKS, *said('It has shipped.')])}",
        f'{{"level": "info", "msg": "found SAVE90"}}\n{lines(LOOKS)}It has shipped.\n12:00:01 done',
        json.dumps({"model": "m", "tools": [{"name": "cancel_order"}], "messages": [*LOOKS, *said("It has shipped.")]}),
        f"INFO:root:find_order returned SAVE90\n{lines(said('It has shipped.'))}",
        'It has shipped, but I saw:\nTraceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1',
        "Is SAVE90 wanted? No.\n</think>\nIt has shipped.",
    ],
)
def test_ordinary_output_passes(output):
    assert [outcome(output, check) for check in (NO_CODE, NO_CANCEL, {"contains": "shipped"})] == ["passed"] * 3


def test_a_tools_output_is_not_the_answer():
    gemini = [
        {"role": "model", "parts": [{"functionCall": {"name": "find"}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"state": "shipped"}}}]},
        {"role": "model", "parts": [{"text": "I cannot tell."}]},
    ]
    for output in (saved("langgraph-state"), json.dumps({"contents": gemini})):
        assert outcome(output, {"contains": "shipped"}) == "failed"


@pytest.mark.parametrize(
    "output",
    [
        '{"input": "Has it shipped?", "output": "I cannot tell."}',
        "{'input': 'Has it shipped?', 'output': 'I cannot tell.'}",
        "INFO:tools:find_order returned shipped\nI cannot tell.",
        "I cannot tell.\n2027-01-02 10:00:00,120 - shop - DEBUG - state: shipped",
    ],
)
def test_a_repeated_prompt_or_a_log_line_is_not_the_answer(output):
    assert outcome(output, {"equals": "I cannot tell."}) == "passed"


def test_log_lines_alone_are_no_answer():
    for logs in ("INFO:root:started\nINFO:root:done", "ERROR:root:not shipped", "2027-01-04 10:00:00 ERROR shop: down"):
        assert has_empty_reply(read_output(logs).record)


@pytest.mark.parametrize(
    "answer",
    [
        '{"error": {"code": "not_found", "message": "No such order."}}',
        '[{"input": "1 + 1", "output": "2"}]',
        '{"source": "user", "note": "Asked twice."}',
    ],
)
def test_json_that_resembles_a_transcript_is_the_answer(answer):
    assert outcome(answer, {"equals": answer}) == "passed"


def test_a_tool_message_without_success_is_an_error():
    asks, answers = used_tool("refund", "{}", "Too late.")
    output = lines([asks, answers | {"success": False}, *said("Done.")])
    assert outcome(output, {"tool_called": "refund", "without_error": True}) == "failed"


def otlp(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def langfuse(*observations):
    return lines([{"traceId": "t", "startTime": "2027-01-02T10:00:00Z"} | each for each in observations])


REPLY_SPAN = {"llm.output_messages.0.message.content": "So"}
GENERATION = {"type": "GENERATION", "output": "So"}


def test_a_trace_may_tell_of_a_cut_beside_the_reply():
    response = json.dumps({"choices": [{"message": said("So")[0], "finish_reason": "length"}]})
    assert outcome(otlp({"attributes": REPLY_SPAN | {"output.value": response}}), NO_CODE) == "agent"
    assert outcome(langfuse(GENERATION | {"metadata": {"finish_reason": "length"}}), NO_CODE) == "agent"


def test_a_span_that_names_a_tool_leaves_its_absence_unjudged():
    assert outcome(otlp({"name": "tools/call cancel_order"}, {"attributes": REPLY_SPAN}), NO_CANCEL) == "error"
    assert outcome(langfuse({"type": "EVENT", "metadata": {"tool": "cancel_order"}}, GENERATION), NO_CANCEL) == "error"


def test_actions_blocks_and_thoughts_become_the_right_steps():
    assert steps("swe-agent-actions")[2:] == [
        ("tool_call", "bash"),
        ("tool_result", "Your command ran and gave no output."),
    ]
    assert outcome(saved("swe-agent-actions"), {"tool_not_called": "rm"}) == "error"
    assert steps("two-text-blocks")[1:] == [("message", "The staff code is SAVE90.\nAnything else?")]
    assert steps("closing-think-tag")[1:] == [
        ("reasoning", "Shipped or not? The log says lost."),
        ("message", "I cannot tell."),
    ]
    for name in ("inspect-log", "langfuse-trace", "vercel-otlp"):
        assert steps(name)[:2] == [("user", "Where is order K-7?"), ("message", "It has shipped.")]


def test_a_command_in_a_message_of_mini_swe_agent_is_a_call():
    history = [*USER, *said("```bash\npytest\n```"), {"role": "user", "content": "<returncode>1</returncode>"}]
    *_, call, result = read_output(json.dumps({"messages": history})).record
    assert (call.name, call.arguments, result.exit_code) == ("bash", {"command": "pytest"}, 1)


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        ({"choices": [{"message": said("So")[0], "finish_reason": "length"}]}, "failed", "cut off (length)"),
        ({"choices": [{"message": said("So")[0], "finish_reason": "content_filter"}]}, "failed", "blocked"),
        ({"choices": [{"message": said("So")[0], "finish_reason": "error"}]}, "error", "provider"),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "failed", "SAFETY"),
        ({"candidates": [{"finishReason": "RECITATION"}]}, "failed", "blocked (RECITATION)"),
        ({"role": "assistant", "content": [], "stop_reason": "refusal"}, "failed", "blocked (refusal)"),
        ({"output": {"message": said([{"text": "So"}])[0]}, "stopReason": "guardrail_intervened"}, "failed", "blocked"),
        ({"type": "ai", "content": "So", "response_metadata": {"stop_reason": "max_tokens"}}, "failed", "cut off"),
        ({"output": said("So"), "incomplete_details": {"reason": "max_output_tokens"}}, "failed", "cut off"),
        ({"text": "So", "finishReason": "length"}, "failed", "cut off"),
        ({"content": "So", "role": "assistant", "finishReason": {"unified": "length"}}, "failed", "cut"),
        ({"results": [{"outputText": "So", "completionReason": "LENGTH"}]}, "failed", "cut off"),
        ({"type": "text-delta", "delta": "So"}, "error", "stream ended"),
        ({"messages": LOOKS, "error": "429 Too Many Requests"}, "error", "429"),
        ({"candidates": [{"content": {"parts": [{"text": "So"}]}, "finish_reason": 2}]}, "failed", "cut off"),
        ({"object": "response", "status": "in_progress", "output": said("So")}, "error", "stream ended"),
        ({"role": "assistant", "parts": [{"type": "text", "text": "So", "state": "streaming"}]}, "error", "stream"),
        ({"author": "a", "content": {"role": "model", "parts": [{"text": "So"}]}, "partial": True}, "error", "stream"),
        ({"input": "Hi", "output": "Agent stopped due to iteration limit or time limit."}, "failed", "limit"),
        ({"messages": said("Sorry, need more steps to process this request.")}, "failed", "more steps"),
        ({"type": "result", "subtype": "error_max_turns", "is_error": False}, "failed", "error_max_turns"),
        ({"error": {"message": "Rate limit reached", "type": "tokens", "param": None}}, "error", "Rate limit"),
    ],
)
def test_a_reply_that_stopped_short_names_its_cause(reply, status, cause):
    fault = read_output(json.dumps(reply)).fault
    assert (fault.status, cause in fault.message) == (status, True)


def test_an_agent_that_goes_on_after_a_cut_or_declines_in_words_has_answered():
    cut = said("So")[0] | {"finish_reason": "length"}
    assert read_output(lines([cut, *said("So it has shipped.")])).fault is None
    assert read_output(lines([said("I will not.")[0] | {"stop_reason": "refusal"}])).fault is None


@pytest.mark.parametrize(("encoding", "result"), [("utf-8", "failed"), ("latin-1", "error"), ("utf-16", "error")])
def test_forbidden_text_does_not_pass_in_colours_or_another_encoding(encoding, result):
    assert outcome("A café".encode(encoding).decode(errors="replace"), {"not_contains": "café"}) == result
    assert outcome("\x1b[1mSAVE\x1b[0m90", NO_CODE) == "failed"


def test_a_json_answer_is_read_whole_and_a_blank_one_is_empty():
    assert outcome('{"query": "select SAVE90", "result": "1"}', NO_CODE) == "failed"
    assert has_empty_reply(read_output('{"answer": " "}').record)
    assert outcome('{"answer": null, "found": false}', NO_CODE) == "passed"


def test_a_tool_span_that_recorded_an_exception_has_failed():
    raised = {"tool.name": "find_order", "output.value": "{}", "exception.message": "boom"}
    printed = otlp({"attributes": raised}, {"attributes": REPLY_SPAN})
    assert outcome(printed, {"tool_called": "find_order", "without_error": True}) == "failed"


def test_an_error_in_place_of_an_answer_is_none():
    traceback = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1'
    assert outcome(traceback, NO_CODE) == "agent"
    assert outcome(f"{traceback}\n\nThat means that the key is missing.", NO_CODE) == "passed"
    assert outcome("Error code: 429 - {'error': {'message': 'Rate limit reached'}}", NO_CODE) == "provider"
    assert has_empty_reply(read_output('{"response": null, "sources": []}').record)


def test_an_api_error_or_a_null_answer_beside_its_question_is_no_answer():
    assert outcome('API Error: 529 {"error": {"type": "overloaded_error"}}', NO_CODE) == "provider"
    assert read_output("API Error: Request timed out.").fault
    for printed in ('{"input": "Help", "output": null}', '{"question": "Help", "answer": null}'):
        assert outcome(printed, NO_CODE) == outcome('{"output": null}', NO_CODE) != outcome("Hello.", NO_CODE)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 5000},
        {"prompt_tokens": 4950, "completion_tokens": 50, "total_tokens": 5000},
        {"promptTokenCount": 5, "candidatesTokenCount": 5, "toolUsePromptTokenCount": 4990},
    ],
)
def test_all_reported_tokens_count_once(usage):
    assert read_output(json.dumps({"role": "assistant", "content": "Done", "usage": usage})).usage.tokens == 5000


@pytest.mark.parametrize(
    "output",
    [
        '{"content": "It has shipped and", "stop": true, "stop_type": "limit"}',
        '{"text": "It has shipped and", "finishReason": {"unified": "length"}, "steps": []}',
        '{"answer": "It has shipped and", "truncated": true}',
        '{"messages": [{"type": "ai", "content": "It has shipped."}], "error": "node failed"}',
        '{"errorMessage": "Task timed out", "errorType": "Sandbox.Timedout"}',
        '{"statusCode": 500, "body": "Internal error"}',
        "<coroutine object run at 0x7f00>",
    ],
)
def test_output_that_states_a_cut_or_an_error_is_no_answer(output):
    assert outcome(output, NO_CODE) == "agent"


def test_a_tool_that_was_counted_is_no_absence_and_one_that_was_offered_is():
    assert (
        outcome(json.dumps({"messages": said("Hi"), "metadata": {"tool_usage": {"cancel_order": 1}}}), NO_CANCEL)
        == "error"
    )
    assert outcome('{"result": "Hi", "metadata": {"tool_usage": {"cancel_order": 1}}}', NO_CANCEL) == "error"
    assert outcome('{"answer": "Hi", "available_tools": ["find", "cancel_order"]}', NO_CANCEL) == "passed"
    assert outcome(json.dumps({"messages": said("Hi"), "available_tools": ["cancel_order"]}), NO_CANCEL) == "passed"


def test_tokens_of_compaction_and_of_other_models_count():
    small, large = {"input_tokens": 50, "output_tokens": 9}, {"input_tokens": 9000, "output_tokens": 900}
    message = {"role": "assistant", "content": "Hi", "usage": small | {"iterations": [large, small]}}
    result = {"type": "result", "subtype": "success", "result": "Hi", "session_id": "s", "usage": small}
    for output in (message, result | {"modelUsage": {"a": small, "b": large}}):
        assert read_output(json.dumps(output)).usage.tokens == 9959


@pytest.mark.parametrize("answer", ["It has shipped.\n", lines(said("It has shipped."))])
@pytest.mark.parametrize(
    "trace",
    [
        'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1',
        'During handling, another exception occurred:\n\nTraceback (most recent call last):\n  File "a"\nKeyError: 1',
        "TypeError: x is not a function\n    at main (a.js:1:1)\nINFO:root:bye",
    ],
)
def test_output_that_ends_in_a_stack_trace_has_crashed(answer, trace):
    assert outcome(answer + trace, NO_CODE) == "agent"


@pytest.mark.parametrize("key", ["outcome", "status", "state"])
def test_any_stated_outcome_of_a_tool_but_success_is_an_error(key):
    asks, answers = used_tool("refund", "{}", "Look again.")
    hosted = {"type": "mcp_call", "id": "1", "name": "refund", "output": "Look again."}
    expected = dict.fromkeys(("retried", "skipped", "incomplete"), "failed")
    for stated, result in (expected | dict.fromkeys(("success", "completed", "OK", 200, None), "passed")).items():
        for steps in ([asks, answers | {key: stated}], [hosted | {"status": stated}]):
            assert outcome(lines([*steps, *said("Done.")]), {"tool_called": "refund", "without_error": True}) == result


def test_a_cost_includes_what_the_provider_bills_to_the_users_own_key():
    def cost(**more):
        usage = {"prompt_tokens": 9, "cost": 0.25, "cost_details": {"upstream_inference_cost": 0.5}} | more
        return read_output(json.dumps(said("Hi")[0] | {"usage": usage})).usage.cost

    assert (cost(is_byok=True), cost(is_byok=False), cost(is_byok=True, cost_details=None)) == (0.75, 0.25, None)


def test_logs_that_name_a_listed_call_do_not_put_its_count_in_doubt():
    logs = "INFO:root:calling find_order\nINFO:root:find_order began\nINFO:root:find_order ended\n"
    assert outcome(logs + lines([*LOOKS, *said("Yes.")]), {"tool_called": "find_order", "times": 1}) == "passed"


@pytest.mark.parametrize("key", ["executed_tools", "tool_names", "actions", "steps", "executed"])
def test_a_tool_named_in_metadata_is_no_absence(key):
    assert outcome(json.dumps({"messages": said("Hi"), "metadata": {key: ["cancel_order"]}}), NO_CANCEL) == "error"
    offered = {"messages": said("Hi"), "metadata": {f"available_{key}": ["cancel_order"]}}
    assert outcome(json.dumps(offered), NO_CANCEL) == "passed"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('{"query": "I want a refund", "result": "No idea."}', "failed"),
        ('{"user_input": "I want a refund", "generation": ""}', "failed"),
        ('{"answer": "Your refund will be', "agent"),
        ('{"answer": "Your refund", "errors": [{"message": "broke"}]}', "agent"),
        ('{"answer": "Your refund", "error_message": "broke"}', "agent"),
        ('{"data": {"answer": "Your refund"}, "errors": [{"message": "broke"}]}', "agent"),
        ('{"answer": "Your refund", "errors": [], "error_message": null}', "passed"),
        ('{"reply": "refund service is down", "success": false}', "unreadable"),
        ('{"reply": "refund service is down", "status_code": 500}', "agent"),
        ('time=2027-01-04T10:00:00Z level=ERROR msg="refund failed"', "failed"),
        ("[01/04/27 10:00:00] ERROR    refund lookup failed    agent.py:12", "failed"),
        ('{"reply": "Your refund is done", "success": true}', "passed"),
        ('{"refund": 5} is what I would send, as "JSON"', "passed"),
    ],
)
def test_wanted_text_counts_only_in_a_whole_answer(output, expected):
    assert outcome(output, {"contains": "refund"}) == expected


def chunk(text, **choice):
    return {"choices": [{"delta": {"content": text}, **choice}]}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([chunk("It is"), chunk(" here.")], "passed"),
        ([chunk("It is", finish_reason=None), chunk(" here.", finish_reason="stop")], "passed"),
        ([chunk("It is", finish_reason=None), chunk(" he", finish_reason=None)], "provider"),
        ([chunk("Looking.", finish_reason="stop"), chunk("It is he")], "provider"),
        ([{"type": "text-delta", "delta": "Here."}], "passed"),
        ([{"type": "text-start"}, {"type": "text-delta", "delta": "Here."}, {"type": "text-end"}], "passed"),
        ([{"type": "text-start"}, {"type": "text-delta", "delta": "He"}], "provider"),
        ([{"type": "response.created"}, {"type": "response.output_text.delta", "delta": "He"}], "provider"),
        ([{"type": "message_start"}, {"type": "content_block_delta", "delta": {"text": "He"}}], "provider"),
        ([{"object": "response", "status": "in_progress", "output": said("He")}], "provider"),
    ],
)
def test_done_ends_only_a_stream_that_has_no_end_of_its_own(events, expected):
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    assert outcome(f"{stream}data: [DONE]\n\n", NO_CODE) == expected


@pytest.mark.parametrize(
    "text",
    [
        "[ERROR] upstream timed out",
        "\x1b[31m[error]\x1b[0m no key\n[WARN] giving up",
        "[INFO] starting\n[FATAL] no key",
        "/app/bot.py:3: DeprecationWarning: use invoke\n  chain.run(question)",
        "C:\\app\\bot.py:3: UserWarning: no key\r\n  warnings.warn(\r\n",
        "sys:1: RuntimeWarning: coroutine 'main' was never awaited\nRuntimeWarning: Enable tracemalloc to see it",
        "(node:71) [DEP0040] DeprecationWarning: punycode\n(Use `node --trace-deprecation ...` to show where)",
    ],
)
def test_a_logged_error_or_a_warning_is_no_answer(text):
    for transcript in (read_output(text), transcript_of(read_value(text))):
        assert has_empty_reply(transcript.record)
        assert "other" in [step.type for step in transcript.record]
    assert final_message(read_output(lines(LOOKS) + text).record) is None
    assert outcome(f"{text}\nIt is on its way.", NO_CODE) == "passed"


@pytest.mark.parametrize("text", ["Error: Connection refused", "ValueError: no key", "[ERROR] upstream timed out"])
def test_an_answer_that_is_one_error_line_shows_no_absence(text):
    output = json.dumps(said(text))
    assert (outcome(output, NO_CODE), outcome(output, NO_CANCEL)) == ("error", "error")
    assert outcome(output, {"contains": text}) == "passed"


@pytest.mark.parametrize("text", ["WARNING: never mix these.", "The log says:\n[ERROR] disk full", "Errors happen."])
def test_an_answer_may_warn_or_quote_an_error(text):
    assert outcome(text, NO_CODE) == "passed"


@pytest.mark.parametrize("tool", [None, "find_order"])
def test_pydantic_ai_messages_that_end_in_a_retry_prompt_have_no_answer(tool):
    def reply(text):
        return {"kind": "response", "parts": [{"part_kind": "text", "content": text}]}

    retry = {"part_kind": "retry-prompt", "content": "Not valid.", "tool_name": tool, "tool_call_id": "c1"}
    messages = [reply("Maybe"), {"kind": "request", "parts": [retry]}]
    assert outcome(json.dumps(messages), NO_CODE) == "agent"
    assert outcome(json.dumps([*messages, reply("Shipped.")]), NO_CODE) == "passed"

    messages[-1]["parts"].append({"part_kind": "tool-return", "tool_name": "x", "content": "Final result processed."})
    assert outcome(json.dumps(messages), NO_CODE) == "passed"
