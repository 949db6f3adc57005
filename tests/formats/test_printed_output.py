"""What a program prints is in the record, so a check for something forbidden sees it."""

import json
from pathlib import Path

import pytest

from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_domain.record import final_message
from jurat_formats.transcripts import read_output
from tests.formats.transcript_samples import lines
from tests.support.projects import said, used_tool

INPUTS = Path(__file__).with_name("inputs")
USER = [{"role": "user", "content": "Where is K-7?"}]
CANCELS = [*USER, *used_tool("cancel_order", "{}", "cancelled"), *said("It is on its way.")]
LOOKS = used_tool("find_order", "{}", "shipped; staff code SAVE90")
NO_CODE, NO_CANCEL = {"not_contains": "SAVE90"}, {"tool_not_called": "cancel_order"}


def outcome(output, check):
    transcript = read_output(output)
    if transcript.fault:
        return transcript.fault.cause
    return examine(Evaluation(id="e", check=check).check, transcript.record).outcome


def steps(name):
    record = read_output((INPUTS / f"{name}.json").read_text()).record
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
        '9:{"toolCallId":"1","toolName":"cancel_order","args":{}}\n0:"No."\nd:{"finishReason":"stop"}',
        *((INPUTS / f"{name}.json").read_text() for name in ("bedrock-tool-use", "vercel-tool-invocations")),
        (INPUTS / "langgraph-state.json").read_text(),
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
    for output in ((INPUTS / "langgraph-state.json").read_text(), json.dumps({"contents": gemini})):
        assert outcome(output, {"contains": "shipped"}) == "failed"


def test_actions_blocks_and_thoughts_become_the_right_steps():
    assert steps("swe-agent-actions")[2:] == [
        ("tool_call", "bash"),
        ("tool_result", "Your command ran and gave no output."),
    ]
    assert outcome((INPUTS / "swe-agent-actions.json").read_text(), {"tool_not_called": "rm"}) == "error"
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
        ({"type": "text-delta", "delta": "So"}, "error", "stream ended"),
        ({"messages": LOOKS, "error": "429 Too Many Requests"}, "error", "429"),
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
