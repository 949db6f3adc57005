"""The durable queues, made ahead of their workers so that their lengths can be watched from the start."""

from jurat_bus import queues
from jurat_bus.log import Log
from jurat_bus.pull import create_queue

LOG_QUEUES = (queues.SCHEDULER, queues.TRIGGERS, queues.RUNNER, queues.JUDGE, queues.VERDICT)


async def provision_queues(log: Log) -> None:
    await create_queue(log.inbox, queues.IMPORTER.name, queues.IMPORTER.subjects, log.ack_wait)
    for queue in LOG_QUEUES:
        await create_queue(log.stream, queue.name, queue.subjects, log.ack_wait)
