"""Opens spans without importing OpenTelemetry. Attributes are ids, names and counts, never content."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jurat_telemetry.tracer import Tracer

SetAttributes = Callable[[dict[str, str | int | float]], None]

tracer: "Tracer | None" = None
"""None unless OTEL_EXPORTER_OTLP_ENDPOINT is set."""

_NO_SPAN: AbstractContextManager[SetAttributes] = nullcontext(lambda _: None)


def span(name: str, run: str | None = None) -> AbstractContextManager[SetAttributes]:
    """Open a span under the run's root, or else under the current span. With neither, trace nothing."""
    return tracer.span(name, run) if tracer else _NO_SPAN
