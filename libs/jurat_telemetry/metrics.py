"""Where code finds the meters, without loading their library."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters

meters: "Meters | None" = None
"""None unless the ops port is open."""

Reading = Callable[["Meters"], Awaitable[None]]
readings: list[Reading] = []


@contextmanager
def measuring(reading: Reading) -> Iterator[None]:
    """Have gauges set at each scrape."""
    readings.append(reading)
    try:
        yield
    finally:
        readings.remove(reading)
