"""Long troubles, one at a time. Each returns the seconds from its end until all was well again."""

import asyncio
import shutil
from contextlib import asynccontextmanager, suppress
from time import monotonic

from jurat_bus import subjects
from jurat_bus.integrity import accept_loss, recovery_of
from jurat_domain.refusals import Unavailable
from jurat_views.position import read_position
from tests.chaos.rig import kill
from tests.support.waiting import eventually


async def full_stream(rig, load, _witness):
    stream, execution = rig.log.stream, await load.launch(200)
    await load.until(subjects.runs(execution, "verdict"))
    info = await rig.stream_info()
    limit = info["state"]["messages"] + 300
    await stream.api(f"STREAM.UPDATE.{stream.name}", info["config"] | {"max_msgs": limit})
    await asyncio.sleep(1.5 * rig.options.ack_wait)
    assert not await rig.log.has(subjects.execution(execution, "finished")), "the stream was never full"
    head, began = await rig.log.head(), monotonic()
    await stream.api(f"STREAM.UPDATE.{stream.name}", info["config"])
    while not await stream.next(subjects.runs(execution, "verdict"), head):
        await asyncio.sleep(0.05)
    seconds = monotonic() - began
    await load.finish(execution)
    return seconds


async def postgres_down(rig, load, _witness):
    await kill(rig.postgres)
    await load.run(200)
    began = monotonic()
    rig.postgres.start()
    await rig.ask(lambda client: client.catch_up())
    return monotonic() - began


async def restore(rig, load, witness):
    """The servers' files go back to an earlier copy, and Postgres keeps what came after. The API must refuse."""
    stores = [rig.disk.path / name for name in rig.nodes]
    kept, launched = await rig.log.head(), dict(load.launched)
    async with _nats_down(rig):
        for store in stores:
            shutil.copytree(store, store.with_suffix(".copy"))
    await load.run(50)
    await rig.ask(lambda client: client.catch_up())
    await asyncio.gather(*map(kill, rig.services))
    async with _nats_down(rig):
        for store in stores:
            shutil.rmtree(store)
            store.with_suffix(".copy").rename(store)
        witness.stored = {each for each in witness.stored if each[0] <= kept}
        load.launched = launched
    await asyncio.gather(*map(rig.start, rig.services))
    asking = asyncio.create_task(rig.ask(lambda client: client.catch_up()))
    await eventually(lambda: any(said.startswith("by the API") for said in rig.damage))
    began = monotonic()
    await accept_loss(rig.log)
    await eventually(lambda: _is_rebuilt(rig))
    await asking
    seconds = monotonic() - began
    await load.run(50)
    rig.damage.clear()
    return seconds


async def _is_rebuilt(rig):
    with suppress(Unavailable):
        async with rig.database.connection() as connection:
            position = await read_position(connection)
        return position.recovery == await recovery_of(rig.log)


@asynccontextmanager
async def _nats_down(rig):
    await asyncio.gather(*map(kill, rig.nodes.values()))
    yield
    for node in rig.nodes.values():
        node.start()
    await rig.whole_cluster()


ORDEALS = (full_stream, postgres_down, restore)
