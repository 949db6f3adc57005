from jurat_bus.log import Log


async def fire_schedules(log: Log) -> None:
    pass
