"""Reads and acknowledges queued events, for subscribers and workers alike."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import structlog
from nats.aio.msg import Msg
from nats.errors import Error

from jurat_bus.envelope import NewerEvent
from jurat_bus.log import Log, Stored
from jurat_bus.pull import as_message
from jurat_domain.events import ExecutionEvent, RunEvent
from jurat_domain.refusals import NotFound
from jurat_telemetry import metrics, traces

logger = structlog.get_logger()

_LONGEST_DELAY = 30


class RetryLater(Exception):
    """Raised by a handler to have the event redelivered after `seconds`."""

    def __init__(self, seconds: float = 10) -> None:
        self.seconds = seconds


async def read_delivery(log: Log, raw: Msg, records: bool = False) -> Stored:
    """Decode a queued event. If it is corrupt, halt its execution, which would otherwise wait for ever."""
    stored = await log.decode(as_message(raw), records)
    await log.of(stored.project).halt_if_corrupt(stored)
    return stored


@contextmanager
def event_context(queue: str, stored: Stored) -> Iterator[None]:
    event = stored.event
    if isinstance(event, RunEvent):
        structlog.contextvars.bind_contextvars(execution=event.execution, run=event.run_id)
    elif isinstance(event, ExecutionEvent):
        structlog.contextvars.bind_contextvars(execution=event.execution)
    span = traces.span(queue, event.run_id) if isinstance(event, RunEvent) else nullcontext()
    with span, suppress(NotFound):  # Skip the event if its execution is not in the log.
        yield


async def ack_or_retry(raw: Msg, error: BaseException | None) -> None:
    """Ack the message, or after an error ask for redelivery. If sending fails, NATS redelivers anyway."""
    with suppress(Error):
        await (raw.nak(_redelivery_delay(raw, error)) if error else raw.ack())


def _redelivery_delay(raw: Msg, error: BaseException) -> float:
    deliveries = raw.metadata.num_delivered
    if isinstance(error, RetryLater):
        return error.seconds
    if isinstance(error, NewerEvent):
        if deliveries % 60 == 1:
            logger.warning("an event is left for a newer replica", subject=raw.subject, cause=str(error))
        # Pull requests last a second. A fixed delay could keep step with them, and always bring the event back here.
        return random.uniform(0.1, 0.9)
    if not isinstance(error, Exception):  # Cancelled at shutdown: let another replica take the event now.
        return 0
    logger.error("work failed; it will be tried again", subject=raw.subject, delivery=deliveries, exc_info=error)
    if metrics.meters:
        metrics.meters.work_errors.labels(raw.metadata.consumer).inc()
    return min(deliveries, _LONGEST_DELAY)
