"""Where code opens spans, without loading their library. Attributes are ids, names and counts, never content."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jurat_telemetry.tracer import Tracer

Attributes = dict[str, str | int | float]
Note = Callable[[Attributes], None]

tracer: "Tracer | None" = None
"""None unless there is a collector."""

_NOTHING: AbstractContextManager[Note] = nullcontext(lambda _: None)


def span(name: str, run: str | None = None) -> AbstractContextManager[Note]:
    """Under the run's root, or else under the open span. With neither, nothing is traced."""
    return tracer.span(name, run) if tracer else _NOTHING
