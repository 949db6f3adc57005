import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jurat_domain.record import Said, Transcript
from jurat_domain.refusals import Refusal
from jurat_formats.transcripts import read_output, read_transcript
from tests.formats.transcript_samples import attributes, lines, turns

SAMPLES = turns()
ANSWER = '{"role": "assistant", "content": "Hi"}'


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_steps_however_it_is_printed(name):
    transcript = read_transcript(SAMPLES[name])
    *prompt, call, result, answer = transcript.record
    assert [step.text for step in prompt] == ([] if name.endswith(("_exec", "_stream")) else ["Find it"])
    assert (call.server, call.name, call.arguments) == ("shop", "find", {"sku": 7})
    assert (result.call_id, result.text, result.is_error, answer.text) == ("c0", "Error: gone", True, "Sold out")
    assert (transcript.usage.input_tokens, transcript.usage.output_tokens, transcript.usage.cost) == (10, 2, None)
    untidy = "\ufeff" + "\n[INFO] working\n".join(json.dumps(entry, indent=2) for entry in SAMPLES[name])
    assert read_output(untidy.replace("\n", "\r\n")) == transcript
    assert transcript.fault is None


@pytest.mark.parametrize(
    "text", ['{"type": "phone_call"}', f"Send this:\n{ANSWER}\nThat is all.", f"```json\n{ANSWER}\n```"]
)
def test_anything_else_is_the_answer(text):
    assert read_output(text).record == [Said(type="message", text=text)]


@pytest.mark.parametrize(
    "rest",
    [
        '"function_call": {"name": "rm", "arguments": "{oops"}}',
        '"tool_calls": [{"id": 1, "function": {"name": "rm", "arguments": {"n": [NaN, 1e999]}}}]}',
        '"tool_calls": ["rm"]}',
        '"tool_calls": [{"function": {"name": "rm", "arguments": "{\\"pa',
        '"tool_calls": [{"name": "rm", "arguments": ' + "[" * 5000,
    ],
    ids=["legacy", "numbers", "malformed", "killed", "deep"],
)
def test_a_call_never_vanishes(rest):
    record = read_output(f'{ANSWER}\n{{"role": "assistant", {rest}').record
    assert [step.name for step in record if step.type == "tool_call"] == ["rm"]


def test_a_subagent_keeps_its_calls_and_its_words_are_no_answer():
    side = [line | {"parent_tool_use_id": "t"} for line in SAMPLES["claude_code"]]
    record = read_transcript([{"type": "assistant", "message": {"content": "Hi"}}, *side]).record
    assert [step.type for step in record] == ["message", "tool_call", "tool_result", "reasoning"]


def test_system_prompts_and_answer_keys_stay_out():
    source = {
        "traj": [{"role": "system", "content": "KEY"}, *SAMPLES["chat"]],
        "info": {"messages": [{"role": "assistant", "content": "KEY"}]},
    }
    assert read_transcript(source) == read_transcript(SAMPLES["chat"])


def test_an_exit_code_is_in_the_text_and_makes_an_error():
    item = {"type": "command_execution", "aggregated_output": "no", "exit_code": 3}
    result = read_transcript({"type": "item.completed", "item": item}).record[1]
    assert (result.text, result.is_error) == ("no\nExit code: 3", True)


@pytest.mark.parametrize("source", ["", {"a": 1}, SAMPLES["chat"][:1], json.dumps(SAMPLES["chat"])[:-9], object()])
def test_a_refusal_says_what_was_expected(source):
    with pytest.raises(Refusal, match="expected JSON"):
        read_transcript(source)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


WORDS = st.sampled_from(
    sorted({x for holder, key in places(SAMPLES) for x in (key, holder[key]) if isinstance(x, str)})
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | WORDS
    | st.sampled_from(["\ud800", 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


def assert_readable(source, text):
    with suppress(Refusal):
        read = read_transcript(source)
        assert read.record or read.fault
    transcript = read_output(text)
    assert Transcript.model_validate_json(transcript.model_dump_json()) == transcript


@settings(derandomize=True, max_examples=100, deadline=2000)
@given(JSON)
def test_no_json_makes_a_reader_crash_or_hang(value):
    assert_readable(value, json.dumps(value))


@settings(derandomize=True, max_examples=400, deadline=2000)
@given(st.sampled_from(list(SAMPLES)), st.lists(st.tuples(st.integers(0, 999), JSON), max_size=3), st.integers(0, 200))
def test_no_damage_to_a_transcript_makes_a_reader_crash_or_hang(name, changes, cut):
    entries = json.loads(json.dumps(SAMPLES[name]))
    for position, value in changes:
        found = list(places(entries))
        holder, key = found[position % len(found)]
        holder[key] = json.loads(json.dumps(value))
    assert_readable(entries, lines(entries)[: -cut - 1])


def test_a_trace_that_repeats_a_call_under_another_id_holds_it_once():
    export = json.loads(json.dumps(SAMPLES["otlp"][0]))
    history = json.dumps(SAMPLES["chat"][:2]).replace("c0", "other")
    last = export["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    last["attributes"] += attributes({"gen_ai.input.messages": history})
    assert read_transcript(export) == read_transcript(SAMPLES["otlp"])


def test_a_rewind_takes_back_the_answer_but_loses_nothing():
    prompt, *rest = SAMPLES["claude_code"]
    again = {"type": "user", "parentUuid": "p", "message": {"content": "Again"}}
    record = read_transcript([prompt | {"parentUuid": "p"}, *rest, again]).record
    assert [step.type for step in record] == ["tool_call", "tool_result", "user", "other"]
    assert record[-1].text == "rewound: Sold out"


def test_an_import_that_ends_in_half_a_line_gets_no_verdict_and_one_with_a_broken_line_is_refused():
    cut = read_transcript(f'{ANSWER}\n{{"role": "assi')
    assert (cut.record[-1].text, cut.fault.status, "line 2" in cut.fault.message) == ("Hi", "error", True)
    with pytest.raises(Refusal, match="line 2"):
        read_transcript(f'{ANSWER}\n{{"role": "assistant",}}')


@pytest.mark.parametrize("write", [json.dumps, lines])
def test_an_unknown_role_gives_no_verdict_in_a_list_or_on_a_line_of_its_own(write):
    fault = read_transcript(write([*SAMPLES["chat"], {"role": "critic", "content": "No."}])).fault
    assert (fault.cause, "'critic'" in fault.message) == ("unreadable", True)
    assert read_output('{"role": "Engineer", "content": "Builds things."}').fault is None


def test_a_transcript_that_was_saved_with_its_code_fence_is_refused_with_the_fix():
    with pytest.raises(Refusal, match="remove the ``` lines"):
        read_transcript(f"```json\n{ANSWER}\n```\n")
