"""Creates the queues before their workers start, so that their lengths can be watched."""

from jurat_bus import queues
from jurat_bus.log import Log


async def provision_queues(log: Log) -> None:
    for queue in (queues.IMPORTER, *queues.ON_THE_LOG):
        await queue.create(log)
