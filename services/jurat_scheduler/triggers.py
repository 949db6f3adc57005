from jurat_bus.log import Log


async def pull_triggers(log: Log) -> None:
    pass
