"""Storage and memory that would otherwise grow without end."""

import asyncio
from datetime import timedelta

from jurat_bus import queues
from jurat_bus.log import now
from jurat_bus.upkeep.backup import read_whole
from jurat_bus.worker import Worker
from jurat_domain.events import ExecutionLaunched, RunCompleted
from jurat_domain.record import Said
from tests.support.projects import checked, project, script
from tests.support.waiting import eventually


async def test_an_upload_that_is_never_launched_is_erased(idle, monkeypatch):
    monkeypatch.setattr("jurat_scheduler.uploads.KEEP", timedelta())
    await idle.start("api", "projector")
    upload = {"first": 3, "transcripts": [{"record": [{"type": "message", "text": "forgotten"}]}]}
    for name in ("default", "b"):
        await idle.http.post("imports/i/transcripts", params={"project": name}, json=upload)
    assert (await idle.stored_bytes()).count(b"forgotten") == 2

    async def is_gone():
        return b"forgotten" not in await idle.stored_bytes()

    await idle.start("scheduler")
    assert await eventually(is_gone)


async def test_retention_erases_launches_and_replaced_revisions(idle, monkeypatch):
    monkeypatch.setenv("JURAT_RETENTION_DAYS", "0.000005")
    await idle.start()
    for word in ("first", "second"):
        await idle.launch(
            project(checked({"contains": word}), script("print(1)"), context=word * 60_000) | {"project": "b"}
        )

    async def only_the_last_save_is_left():
        return b"firstfirst" not in await idle.stored_bytes() and not await idle.events(ExecutionLaunched)

    await eventually(only_the_last_save_is_left)
    assert (await idle.client.experiment("exp")).revision == 2
    await read_whole(idle.log)


async def test_large_records_wait_for_room_and_small_ones_do_not(idle, monkeypatch):
    monkeypatch.setattr("jurat_bus.worker.MAX_BLOB_BYTES", 500_000)
    for slot, size in enumerate([300_000] * 4 + [10]):
        await idle.log.append(
            RunCompleted(at=now(), run_id=f"e-{slot}", record=[Said(type="message", text="x" * size)])
        )
    held, release = [], asyncio.Event()

    async def hold(stored, _redelivered):
        held.append(stored.event.slot)
        await release.wait()

    worker = asyncio.create_task(Worker(idle.log, queues.JUDGE, hold, 100, records=True).run())
    await eventually(lambda: len(held) >= 3)
    await asyncio.sleep(0.2)
    assert sorted(held) == [0, 1, 4]
    release.set()
    await eventually(lambda: len(held) == 5)
    worker.cancel()
