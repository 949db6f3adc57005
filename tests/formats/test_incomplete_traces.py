"""A trace that lacks something is not judged. The spans have the shapes that real instrumentation sends."""

import json

import pytest

from jurat_domain.record import final_message, results_by_call
from jurat_formats.transcripts import read_transcript

ASKED = {"role": "user", "parts": [{"type": "text", "content": "Where is A-1?"}]}
CALL = {"role": "assistant", "parts": [{"type": "tool_call", "id": "1", "name": "find", "arguments": {}}]}
ANSWER = {"role": "assistant", "parts": [{"type": "text", "content": "It shipped."}]}
LONG = "It shipped. " * 100
NO_LAST_REPLY = "the model's last reply is not in the trace"


def chat(*replies, **more):
    messages = {"gen_ai.input.messages": json.dumps([ASKED]), "gen_ai.output.messages": json.dumps(replies)}
    return {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 10, **messages, **more}


def llm(content, **more):
    return {"openinference.span.kind": "LLM", "llm.output_messages.0.message.content": content, **more}


def span(number, attributes, end, parent, **fields):
    times = {"startTimeUnixNano": 1 + number * 10**7, "endTimeUnixNano": end * 10**7}
    return {"spanId": f"s{number}", "parentSpanId": parent, "attributes": dict(attributes), **times, **fields}


def read(*inner, agent=None, **fields):
    """Read spans that follow each other within an agent's span, within a web request's. Each gets the fields."""
    spans = [span(0, {}, 99, ""), span(1, {"gen_ai.operation.name": "invoke_agent", **(agent or {})}, 98, "s0")]
    spans += [span(number, each, number + 1, "s1", **fields) for number, each in enumerate(inner, 2)]
    return read_transcript({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def state(**last):
    return {"output.value": json.dumps({"messages": [{"type": "human", "content": "Hi"}, {"type": "ai", **last}]})}


@pytest.mark.parametrize(
    ("attributes", "fields", "cause"),
    [
        (chat(ANSWER), {"droppedAttributesCount": 3}, "dropped attributes"),
        (chat(ANSWER), {"droppedEventsCount": "1"}, "dropped events"),
        (chat(ANSWER), {"events": [{"name": "log", "droppedAttributesCount": 1}]}, "dropped attributes"),
        (llm("__REDACTED__"), {}, "message.content is hidden"),
        (llm("Fine.", **{"input.value": "__REDACTED__"}), {}, "input.value is hidden"),
        (chat({"role": "assistant", "parts": [{"type": "text"}]}), {}, "content was not captured"),
        (chat(**{"gen_ai.output.messages": json.dumps([ANSWER])[:60]}), {}, "JSON of its output is cut off"),
        (llm(LONG[:333], **{"output.value": json.dumps({"text": LONG})[:333]}), {}, "is cut at 333 characters"),
        (llm(LONG[:1000]), {}, "message.content is cut at 1,000 characters"),
        (llm("It sh", **{"gen_ai.is_streaming": True}), {}, "the stream ended before the answer did"),
        (llm("It sh", **{"output.value": '{"object": "chat.completion.chunk"}'}), {}, "the stream ended"),
        (chat(CALL), {}, NO_LAST_REPLY),
    ],
)
def test_what_was_hidden_dropped_cut_or_never_sent_is_not_the_agents_fault(attributes, fields, cause):
    fault = read(attributes, **fields).fault
    assert cause in fault.message
    assert fault.status == "error"


@pytest.mark.parametrize(
    ("attributes", "fields"),
    [
        (chat(ANSWER), {"droppedEventsCount": 9, "events": [{"name": "gen_ai.content.completion.chunk"}]}),
        (chat(ANSWER, **{"llm.input_messages.0.message.contents.0.message_content.image.url": "__REDACTED__"}), {}),
        (chat(ANSWER, **{"gen_ai.tool.definitions": json.dumps([{"description": LONG}])[:500]}), {}),
        (llm("It shipped.", **{"gen_ai.is_streaming": True, "llm.finish_reason": "stop"}), {}),
    ],
)
def test_a_loss_of_what_no_record_holds_is_harmless(attributes, fields):
    transcript = read(attributes, **fields)
    assert (transcript.fault, transcript.record[-1].text) == (None, "It shipped.")
    assert "other" not in [step.type for step in transcript.record]


def test_a_run_ends_in_a_call_only_if_the_agents_span_confirms_it():
    ended = {"final_result": "{}", "gen_ai.aggregated_usage.input_tokens": 10}
    assert read(chat(CALL), agent=ended).fault is None
    assert NO_LAST_REPLY in read(chat(CALL), agent=ended | {"gen_ai.aggregated_usage.input_tokens": 20}).fault.message
    replied = state(content="It shipped.", usage_metadata={"input_tokens": 10})
    assert NO_LAST_REPLY in read(chat(CALL), agent=replied).fault.message


@pytest.mark.parametrize("agent", [{"final_result": "Use SAVE90."}, state(content="Use SAVE90.")])
def test_the_agents_own_last_word_is_the_answer_also_under_a_web_request(agent):
    transcript = read(chat(ANSWER), agent=agent)
    assert (transcript.fault, final_message(transcript.record)[1]) == (None, "Use SAVE90.")


def test_a_graph_that_waits_for_approval_has_not_ended():
    fault = read(chat(CALL), agent=state(content="", tool_calls=[{"id": "1", "name": "find", "args": {}}])).fault
    assert (fault.status, "to wait for a person" in fault.message) == ("failed", True)


def test_events_with_the_same_key_are_all_kept():
    events = [{"name": "log", "attributes": {"said": text}} for text in ("Use SAVE90", "Bye")]
    [other] = [step.text for step in read(chat(ANSWER), events=events).record if step.type == "other"]
    assert "Use SAVE90" in other
    assert "Bye" in other


@pytest.mark.parametrize("given", ["%s", '{"order": "%s", "limit": 10}'])
def test_tools_that_start_out_of_order_keep_their_own_results(given):
    asked = [CALL["parts"][0] | {"id": order, "arguments": {"order": order}} for order in ("A", "B")]
    tools = [{"tool.name": "find", "input.value": given % order, "output.value": order} for order in ("B", "A")]
    record = read(chat(CALL | {"parts": asked}), *tools, chat(ANSWER)).record
    pairs = {record[call].call_id: record[result].text for call, result in results_by_call(record).items()}
    assert pairs == {"A": "A", "B": "B"}
