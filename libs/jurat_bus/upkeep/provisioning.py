"""Creating the durable queues ahead of their workers, so that their lengths can be watched from the start."""

from jurat_bus import queues
from jurat_bus.log import Log


async def provision_queues(log: Log) -> None:
    await queues.IMPORTER.create(log.inbox, log.ack_wait)
    for queue in queues.ON_THE_LOG:
        await queue.create(log.stream, log.ack_wait)
