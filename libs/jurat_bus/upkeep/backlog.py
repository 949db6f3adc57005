"""How much work waits in the queues, and for how long."""

from datetime import datetime
from typing import TYPE_CHECKING

from jurat_bus import queues
from jurat_bus.log import Log, now
from jurat_bus.stream import NO_CONSUMER, NO_MESSAGE, Stream
from jurat_bus.upkeep.provisioning import LOG_QUEUES

if TYPE_CHECKING:
    from jurat_telemetry.meters import Meters


async def measure_queues(log: Log, meters: "Meters") -> None:
    for queue in (*LOG_QUEUES, queues.IMPORTER):
        stream = log.inbox if queue is queues.IMPORTER else log.stream
        if info := await stream.api(f"CONSUMER.INFO.{stream.name}.{queue.name}", {}, unless=NO_CONSUMER):
            waiting, taken = info["num_pending"], info["delivered"]["stream_seq"]
            ages = [await _age_of_next(stream, subject, taken) for subject in queue.subjects if waiting]
            meters.waiting.labels(queue.name).set(waiting)
            meters.held.labels(queue.name).set(info["num_ack_pending"])
            meters.oldest.labels(queue.name).set(max([0, *ages]))


async def _age_of_next(stream: Stream, subject: str, after: int) -> float:
    request = {"next_by_subj": subject, "seq": after + 1}
    reply = await stream.api(f"STREAM.MSG.GET.{stream.name}", request, unless=NO_MESSAGE)
    return (now() - datetime.fromisoformat(reply["message"]["time"])).total_seconds() if reply else 0
