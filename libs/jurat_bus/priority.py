"""Tells whether test executions are keeping the services busy, so that traces can make way."""

from datetime import datetime, timedelta

from jurat_bus import queues
from jurat_bus.log import Log, now
from jurat_bus.stream import NO_CONSUMER

SPANS_BESIDE_TESTS = 200
"""The spans a second that one replica takes while tests are busy."""
_RECENT = timedelta(seconds=0.25)


async def tests_are_busy(log: Log) -> bool:
    """Whether a runner has just taken a run. Slow agents leave the machine free, and seldom count."""
    info = await log.stream.api(f"CONSUMER.INFO.{log.stream.name}.{queues.RUNNER.name}", {}, unless=NO_CONSUMER)
    if not info or not (taken_at := info["delivered"].get("last_active")):
        return False
    return now() - datetime.fromisoformat(taken_at) < _RECENT
