"""Exports a trace per run. Trace and root span ids are hashes of the run id, so services need not pass them on."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from threading import Thread

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.util.types import AttributeValue

from jurat_domain.plan import split_run_id

FLUSH_SECONDS = 2


class _RootIds(IdGenerator):
    run = ""

    def generate_trace_id(self) -> int:
        return _root_context(self.run).trace_id

    def generate_span_id(self) -> int:
        return _root_context(self.run).span_id


class Tracer:
    def __init__(self, service: str) -> None:
        resource = Resource.create({"service.name": f"jurat-{service}"}).merge(OTELResourceDetector().detect())
        self._ids = _RootIds()
        self._batches = BatchSpanProcessor(OTLPSpanExporter())
        roots = TracerProvider(resource=resource, shutdown_on_exit=False, id_generator=self._ids)
        others = TracerProvider(resource=resource, shutdown_on_exit=False)
        for provider in (roots, others):
            provider.add_span_processor(self._batches)
        self._roots, self._others = roots.get_tracer("jurat"), others.get_tracer("jurat")

    def close(self) -> None:
        """Flush the spans, but give up soon: a collector that is down must not delay the exit."""
        flush = Thread(target=self._batches.shutdown, daemon=True)
        flush.start()
        flush.join(FLUSH_SECONDS)

    def root(self, run: str, status: str, began: datetime, ended: datetime) -> None:
        self._ids.run = run
        attributes = _run_attributes(run) | {"jurat.status": status}
        root = self._roots.start_span("run", Context(), attributes=attributes, start_time=_nanoseconds(began))
        if status == "error":
            root.set_status(trace.StatusCode.ERROR)
        root.end(_nanoseconds(max(began, ended)))

    @contextmanager
    def span(self, name: str, run: str | None) -> Iterator[Callable[[Mapping[str, AttributeValue]], None]]:
        parent = trace.NonRecordingSpan(_root_context(run)) if run else trace.get_current_span()
        if not parent.get_span_context().is_valid:
            yield lambda _: None
            return
        # An error's message may quote a prompt or a record, so only its type is kept.
        with self._others.start_as_current_span(
            name,
            trace.set_span_in_context(parent),
            attributes=_run_attributes(run) if run else None,
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield span.set_attributes
            except Exception as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR)
                raise


def _root_context(run: str) -> trace.SpanContext:
    digest = sha256(run.encode()).digest()
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    return trace.SpanContext(int.from_bytes(digest[:16]), int.from_bytes(digest[16:24]), True, sampled)


def _run_attributes(run: str) -> dict[str, str]:
    return {"jurat.execution": split_run_id(run)[0], "jurat.run": run}


def _nanoseconds(at: datetime) -> int:
    return int(at.timestamp() * 1e9)
