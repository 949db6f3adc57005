"""Holds the metrics without importing Prometheus."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters

meters: "Meters | None" = None
"""None unless the ops port is open."""

Collector = Callable[["Meters"], Awaitable[None]]
collectors: list[Collector] = []


@contextmanager
def measuring(collector: Collector) -> Iterator[None]:
    """Call `collector` at each scrape to set gauges."""
    collectors.append(collector)
    try:
        yield
    finally:
        collectors.remove(collector)
