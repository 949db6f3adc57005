"""Measures how much work waits in the queues, and for how long."""

from typing import TYPE_CHECKING

from jurat_bus import queues
from jurat_bus.log import Log, now

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters


async def measure_queues(log: Log, meters: "Meters") -> None:
    for queue in (*queues.ON_THE_LOG, queues.IMPORTER):
        stream = queue.stream(log)
        if (info := await stream.consumer_info(queue.name)) and info.delivered:
            waiting, taken = info.num_pending or 0, info.delivered.stream_seq
            times = [await stream.oldest(subject, taken) for subject in queue.subjects if waiting]
            ages = [(now() - time).total_seconds() for time in times if time]
            meters.waiting.labels(queue.name).set(waiting)
            meters.held.labels(queue.name).set(info.num_ack_pending or 0)
            meters.oldest.labels(queue.name).set(max([0, *ages]))
