"""How much work waits in the queues, and for how long."""

from typing import TYPE_CHECKING

from jurat_bus import queues
from jurat_bus.log import Log, now
from jurat_bus.stream import Stream

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters


async def measure_queues(log: Log, meters: "Meters") -> None:
    for queue in (*queues.ON_THE_LOG, queues.IMPORTER):
        stream = log.inbox if queue is queues.IMPORTER else log.stream
        if (info := await stream.consumer_info(queue.name)) and info.delivered:
            waiting, taken = info.num_pending or 0, info.delivered.stream_seq
            ages = [await _age_of_next(stream, subject, taken) for subject in queue.subjects if waiting]
            meters.waiting.labels(queue.name).set(waiting)
            meters.held.labels(queue.name).set(info.num_ack_pending or 0)
            meters.oldest.labels(queue.name).set(max([0, *ages]))


async def _age_of_next(stream: Stream, subject: str, after: int) -> float:
    message = await stream.raw_next(subject, after)
    return (now() - message.time).total_seconds() if message and message.time else 0
