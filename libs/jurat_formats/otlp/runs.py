"""Reads the run in a trace, or says why there is none to judge."""

from contextlib import suppress

from jurat_domain.monitoring.traces import MAX_TRACE_BYTES, MAX_TRACE_SPANS, Trace
from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.replies import Fault, reported_fault
from jurat_domain.text import parse_json
from jurat_formats.transcripts import read_transcript
from jurat_formats.transcripts.traces import otlp

_NO_CONTENT = (
    "the trace has no message content: have the instrumentation capture it on spans, "
    "or list the trace's root span in the monitor's `skip`"
)


def transcript_of(trace: Trace) -> Transcript:
    if trace.is_too_large:
        return _unjudged(
            f"the trace is past the limit of {MAX_TRACE_SPANS:,} spans or {MAX_TRACE_BYTES // 1_000_000} MB"
        )
    transcript = _read(trace) or _crash(trace) or _unjudged(_NO_CONTENT)
    if not all(span.source for span in trace.spans.values()):
        transcript.fault = _unjudged("a span of the trace was too large to store").fault
    elif not trace.is_whole:
        transcript.fault = _unjudged("the trace never completed: its root, or the parent of a span, did not come").fault
    return transcript


def adds_to_record(trace: Trace, known: list[str]) -> bool:
    """Whether the spans that are not `known` hold anything that a record would."""
    late = {id: span for id, span in trace.spans.items() if id not in known}
    if not late:
        return False
    return not all(span.source for span in late.values()) or otlp.has_content(
        parse_json(_as_export(Trace(trace.id, late)))
    )


def _read(trace: Trace) -> Transcript | None:
    with suppress(Refusal):
        return read_transcript(_as_export(trace))
    return None


def _crash(trace: Trace) -> Transcript | None:
    """Read a request that failed before the agent said anything."""
    error = otlp.error_of(parse_json(_as_export(Trace(trace.id, {root.id: root for root in trace.roots}))))
    return None if error is None else Transcript(fault=reported_fault(error or "its root span has the status ERROR"))


def _as_export(trace: Trace) -> str:
    spans = ",".join(span.source for span in trace.spans.values() if span.source)
    return '{"resourceSpans":[{"scopeSpans":[{"spans":[' + spans + "]}]}]}"


def _unjudged(message: str) -> Transcript:
    return Transcript(fault=Fault(cause="unreadable", message=message))
