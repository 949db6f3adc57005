"""A log that has lost events is never accepted in silence, and one that Jurat erased from is not called damaged."""

import asyncio
import io
import os

import pytest

from jurat_bus import integrity, subjects
from jurat_bus.erasing import count_old_deletions
from jurat_bus.log import now
from jurat_bus.streams import create_streams
from jurat_bus.upkeep.backup import back_up, read_whole
from jurat_cli import damage
from jurat_commands import deletions
from jurat_commands.keys import OPERATOR
from jurat_domain.events import ExecutionDeleted, RunCompleted
from jurat_domain.pages import ExecutionQuery
from jurat_domain.record import Said
from jurat_domain.refusals import Damaged
from jurat_views.database import open_database
from jurat_views.position import Position
from jurat_views.queries import Queries
from tests.support.projects import cases, checked, project, script


@pytest.fixture(autouse=True)
def always_check(monkeypatch):
    monkeypatch.setattr("jurat_api.integrity.TRUSTED_SECONDS", 0)
    monkeypatch.setattr("jurat_projector.projection._DAMAGE_PAUSE", 0.05)


async def in_read_models():
    async with open_database(os.environ["JURAT_POSTGRES_URL"], 1) as database:
        return len((await Queries(database).executions(ExecutionQuery())).data)


async def lose_the_launch(cluster, execution):
    launch = await cluster.log.stream.last(subjects.execution(execution, "launched"))
    await cluster.log.stream.delete(launch.sequence, overwrite=False)


async def lose_the_log(cluster, _execution):
    await cluster.log.stream.api("STREAM.DELETE.JURAT_EVENTS", {})
    await create_streams(cluster.log, cluster.log.settings)


async def replace_the_log(cluster, _execution):
    await lose_the_log(cluster, None)
    await asyncio.gather(*(cluster.log.append(RunCompleted(at=now(), run_id=f"other-{n}")) for n in range(40)))


@pytest.mark.parametrize(
    ("harm", "found"),
    [
        (lose_the_launch, r"1 of its \d+ events are missing"),
        (lose_the_log, "lacks the events 1 to"),
        (replace_the_log, "not the one"),
    ],
)
async def test_a_damaged_log_is_refused_and_the_read_models_are_kept_until_the_loss_is_accepted(cluster, harm, found):
    execution, _ = await cluster.run(project(cases(2)))
    await cluster.stop("scheduler", "runner", "judge", "verdict", "projector")
    await harm(cluster, execution.id)
    await cluster.start("projector")

    for request in (
        cluster.client.execution(execution.id),
        cluster.client.rebuild(),
        cluster.launch(project(cases(1))),
    ):
        with pytest.raises(Damaged, match=f"{found}.*jurat restore FILE"):
            await request
    await asyncio.sleep(0.3)
    assert await in_read_models() == 1

    await integrity.accept_loss(cluster.log)

    await cluster.client.catch_up()
    assert [each async for each in cluster.client.executions()] == []
    await read_whole(cluster.log)


async def test_deletions_at_once_are_counted_once_so_that_one_lost_event_still_shows(cluster):
    executions = [(await cluster.run(project(cases(3)) | {"project": "b"}))[0].id for _ in range(3)]
    await asyncio.gather(*(cluster.client.delete(each) for each in executions * 2))
    await read_whole(cluster.log)

    await cluster.log.stream.delete(1, overwrite=False)
    with pytest.raises(Damaged, match="1 of its"):
        await back_up(cluster.log, io.BytesIO())


async def test_what_the_first_release_deleted_is_no_damage_but_a_later_loss_is(cluster):
    execution, _ = await cluster.run(project(cases(2)))
    await cluster.stop("verdict")
    await cluster.log.append(ExecutionDeleted(at=now(), execution=execution.id, deleted_by="0.1.0"))
    await cluster.log.stream.js.purge_stream("JURAT_EVENTS", subject=subjects.runs(execution.id, ">"))

    await read_whole(cluster.log)
    await cluster.client.catch_up()
    await cluster.log.stream.delete(1, overwrite=False)
    with pytest.raises(Damaged, match="1 of its"):
        await cluster.client.catch_up()


def large_run(run_id, characters=300_000):
    return RunCompleted(at=now(), run_id=run_id, record=[Said(type="message", text="x" * characters)])


async def test_a_missing_piece_of_a_large_record_is_damage_until_that_very_loss_is_accepted(idle):
    log = idle.log.of("b")
    await log.append(large_run("e-0", 1_200_000))
    await log.append(large_run("e-1"))
    await read_whole(idle.log)

    await log.blobs.stream.delete(2, overwrite=False)
    with pytest.raises(Damaged, match="1 events lack their records"):
        await read_whole(idle.log)
    await damage.accept_loss()
    await read_whole(idle.log)

    await log.blobs.stream.delete(4, overwrite=False)
    with pytest.raises(Damaged, match=r"1 events lack their records.*the first at 2"):
        await read_whole(idle.log)


async def test_a_deletion_by_the_first_release_excuses_only_the_records_of_its_execution(idle):
    log = idle.log
    await log.append(large_run("kept-0"))
    await log.append(large_run("gone-0"))
    await log.append(ExecutionDeleted(at=now(), execution="gone", deleted_by="0.1.0"))
    await log.blobs.erase(subjects.runs("gone", "*"))  # 0.1.0 erased these first, and could stop before the events.
    await count_old_deletions(log)
    await read_whole(log)

    await log.blobs.stream.delete(1, overwrite=False)
    with pytest.raises(Damaged, match=r"1 events lack their records.*the first at 1"):
        await read_whole(log)


async def test_a_lost_record_is_not_read_as_empty(cluster):
    execution, (slot,) = await cluster.run(project(checked(), script("print('ok ' * 200_000)")))
    await cluster.log.blobs.stream.delete(1, overwrite=False)

    with pytest.raises(Damaged, match=f"the record of {slot.run_id}"):
        await cluster.record(slot)
    rejudged = await cluster.wait((await cluster.client.rejudge(execution.id)).id)
    assert (rejudged.status, "is lost" in rejudged.reason) == ("halted", True)


async def test_read_models_of_a_later_release_that_rest_on_its_event_show_no_damage(idle):
    body = b'{"id": "its-own", "type": "jurat.Unheard.v1", "data": {}}'
    await idle.log.stream.write(f"{subjects.APPEND}.unheard", body, after=0)

    await integrity.require_whole(idle.log, [Position(1, "its-own", 0)])
    with pytest.raises(Damaged):
        await integrity.require_whole(idle.log, [Position(2, "its-own", 0)])


async def test_a_loss_during_an_unfinished_erasure_stays_accepted(cluster, monkeypatch):
    execution, _ = await cluster.run(project(cases(2)))
    await cluster.stop("verdict", "api")
    await deletions.delete(cluster.log, OPERATOR, execution.id)
    with monkeypatch.context() as interrupted:
        interrupted.setattr(cluster.log.stream, "delete", lambda *_, **__: asyncio.sleep(0))
        await deletions.erase_execution(cluster.log, execution.id)
    await cluster.log.stream.delete(1, overwrite=False)

    await damage.accept_loss()
    await deletions.erase_execution(cluster.log, execution.id)
    await read_whole(cluster.log)
