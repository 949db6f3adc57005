"""Files with several traces or samples, and what traces hold besides messages."""

import json

import pytest
from backports.zstd import zipfile

from jurat_domain.refusals import Refusal
from jurat_formats.transcripts import read_output, read_runs, read_transcript
from jurat_formats.transcripts.files import runs_in_file
from tests.formats.transcript_samples import export, lines
from tests.support.projects import said, used_tool

NAMES = ("Ann", "Bo", "Cy")


def chat(name):
    return [{"role": "user", "content": f"I am {name}"}, *said(f"Hello {name}")]


def model_span(name):
    asked, answer = chat(name)
    return {"gen_ai.input.messages": json.dumps([asked]), "gen_ai.output.messages": json.dumps([answer])}


def sample(name, **more):
    return {"id": name, "epoch": 1, "target": "KEY", "messages": chat(name), **more}


def observation(name):
    asked, answer = chat(name)
    start = "2027-01-01T00:00:00Z"
    return {"traceId": name, "type": "GENERATION", "startTime": start, "input": [asked], "output": answer}


def texts(transcripts):
    return [[step.text for step in transcript.record] for transcript in transcripts]


@pytest.mark.parametrize(
    "source",
    [
        lines(
            [
                export([{"http.method": "GET"}], traceId="noise"),
                *(export([model_span(name)], n, traceId=name) for n, name in enumerate(NAMES)),
            ]
        ),
        {"eval": {}, "samples": [sample(name) for name in NAMES]},
        {"data": [observation(name) for name in NAMES], "meta": {"page": 1}},
        lines({"messages": chat(name)} for name in NAMES),
        [{"traj": chat(name), "reward": 1} for name in NAMES],
        lines(map(chat, NAMES)),
    ],
    ids=["otlp", "inspect", "langfuse", "lines", "records", "lists"],
)
def test_each_trace_or_sample_is_a_run(source):
    assert texts(read_runs(source)) == [[f"I am {name}", f"Hello {name}"] for name in NAMES]


def test_a_log_of_requests_is_one_run_and_two_equal_samples_are_two():
    longer = [*chat("Ann"), *chat("Bo")]
    assert texts(read_runs(lines([{"messages": chat("Ann")}, {"messages": longer}]))) == texts(read_runs(longer))
    assert len(read_runs(lines([{"messages": chat("Ann")}] * 2))) == 2


def test_an_unanswered_conversation_is_a_run_of_its_own():
    source = lines([{"messages": chat("Ann")[:1]}, {"messages": chat("Bo")}])
    assert [len(run.record) for run in read_runs(source)] == [1, 2]


def test_all_that_one_program_prints_is_its_run():
    printed = lines(export([model_span(name)], n, traceId=name) for n, name in enumerate(NAMES))
    assert len(read_output(printed).record) == 6


def test_an_eval_file_gives_its_samples_and_a_bad_one_keeps_its_place(tmp_path):
    samples = [sample("Ann"), sample("Bo", limit={"type": "token"}), sample("Cy", error={"message": "no sandbox"})]
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", "{}")
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
    runs = list(runs_in_file(tmp_path / "log.eval"))
    assert [(run.name.partition("#")[2], run.fault and run.fault.status) for run in runs] == [
        ("Ann_epoch_1", None),
        ("Bo_epoch_1", "failed"),
        ("Cy_epoch_1", "error"),
    ]
    zipfile.ZipFile(tmp_path / "other.eval", "w").close()
    with pytest.raises(Refusal, match="not an Inspect log"):
        list(runs_in_file(tmp_path / "other.eval"))


def test_a_call_that_only_inspects_events_show_is_kept_and_the_scorers_is_not():
    def used(name):
        return {"event": "tool", "id": name, "function": name, "arguments": {}, "result": "attachment://a"}

    events = [used("cancel_order"), {"event": "span_begin", "type": "scorers"}, used("grade")]
    _, call, result, _ = read_transcript(sample("Ann", events=events, attachments={"a": "done"})).record
    assert (call.name, result.text) == ("cancel_order", "done")


def test_retrieved_documents_are_in_the_record():
    retriever = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "30 days"}
    state = {"question": "I am Ann", "context": [{"page_content": "30 days", "metadata": {}}], "answer": "Hello Ann"}
    for source in (export([retriever, model_span("Ann")]), state, state | {"messages": chat("Ann")}):
        steps = {(step.type, step.text) for step in read_transcript(source).record}
        assert steps == {("user", "I am Ann"), ("document", "30 days"), ("message", "Hello Ann")}


def test_a_trace_without_its_content_gets_no_verdict():
    fault = read_transcript(export([{"gen_ai.operation.name": "chat"}, model_span("Ann")])).fault
    assert (fault.status, "not captured" in fault.message) == ("error", True)


def test_what_an_application_answered_counts_over_what_its_model_said():
    trace = {"trace": {"id": "t", "output": "Use SAVE90"}, "observations": [observation("Ann")]}
    assert texts(read_runs(trace)) == [["I am Ann", "Hello Ann", "Use SAVE90"]]


def test_a_trace_without_an_id_is_named_by_its_position():
    traces = [{"id": "t"}, {}, {}]
    source = {"data": [{"trace": trace, "observations": [observation("Ann")]} for trace in traces]}
    assert [run.name for run in read_runs(source)] == ["t", "trace 2", "trace 3"]


def test_an_error_in_langchains_envelope_is_an_error():
    envelope = {"type": "tool", "data": {"content": "declined", "status": "error", "tool_call_id": "1"}}
    asked = {"gen_ai.output.messages": json.dumps(used_tool("refund", "{}", "")[:1])}
    tool = {"openinference.span.kind": "TOOL", "tool.name": "refund", "output.value": json.dumps(envelope)}
    _, result = read_transcript(export([asked, tool])).record
    assert (result.text, result.is_error) == ("declined", True)


@pytest.mark.parametrize(("more", "code"), [({}, 0), ({"run_in_background": True}, None)])
def test_claude_codes_bash_has_succeeded_unless_it_is_flagged_or_still_running(more, code):
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest", **more}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "ok", "is_error": False}
    session = [{"type": kind, "message": {"content": [part]}} for kind, part in (("assistant", call), ("user", result))]
    assert read_transcript(session).record[1].exit_code == code
