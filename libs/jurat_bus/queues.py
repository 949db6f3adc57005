"""Which service works on which events."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress

import structlog

from jurat_bus import subjects
from jurat_bus.discovery import present
from jurat_bus.log import Log, Stored
from jurat_bus.stream import Message
from jurat_bus.worker import Queue, Worker
from jurat_domain.events import ExecutionEvent, RunEvent
from jurat_domain.exchange.webhooks import Webhook
from jurat_domain.refusals import NotFound
from jurat_domain.waiting import Presence, Wait
from jurat_telemetry import traces

IMPORTER = Queue("importer", [f"{subjects.INBOX}.>"])
SCHEDULER = Queue("scheduler", [subjects.execution("*", "launched")])
TRIGGERS = Queue("triggers", [subjects.agent("*")])
RUNNER = Queue("runner", [subjects.runs("*", "queued.runner")])
JUDGE = Queue("judge", [subjects.execution("*", "launched"), subjects.runs("*", "ended")])
VERDICT = Queue(
    "verdict",
    [
        subjects.runs("*", "ended"),
        subjects.runs("*", "judged.*"),
        subjects.execution("*", "finished"),
        subjects.execution("*", "deleted"),
    ],
)


def of_webhook(webhook: Webhook) -> Queue:
    sources = {
        "execution.finished": subjects.execution("*", "finished"),
        "execution.compared": subjects.execution("*", "compared.*"),
        "verdict.changed": subjects.standing(webhook.experiment or "*", "*"),
    }
    return Queue(f"webhook-{webhook.id}", [subject for type_, subject in sources.items() if type_ in webhook.types])


async def work(
    log: Log,
    queue: Queue,
    handle: Callable[[Stored, bool], Awaitable[None]],
    *,
    capacity: int,
    grace: float = 0,
    records: bool = False,
    waits: Callable[[], dict[str, Wait]] = dict,
) -> None:
    """Call `handle` with each event of the queue, and whether it was delivered before, until cancelled."""

    async def decode_and_handle(message: Message, again: bool) -> None:
        stored = await log.decode(message, records)
        if isinstance(event := stored.event, RunEvent):
            structlog.contextvars.bind_contextvars(execution=event.execution, run=event.run_id)
        elif isinstance(event, ExecutionEvent):
            structlog.contextvars.bind_contextvars(execution=event.execution)
        span = traces.span(queue.name, event.run_id) if isinstance(event, RunEvent) else nullcontext()
        with span, suppress(NotFound):  # An event of an execution that the log does not hold needs no work.
            await handle(stored, again)

    async with present(log, lambda: Presence(service=queue.name, waits=waits())):
        await Worker(log.stream, queue, decode_and_handle, capacity, log.ack_wait).run(grace)
