"""Appends that share a sync are as sure, and as much written once, as those that go alone."""

import asyncio

import pytest

from jurat_bus.log import now
from jurat_domain.events import RunStarted


def started(slots):
    return [RunStarted(at=now(), run_id=f"e-{slot}", attempt=1) for slot in slots]


async def test_appends_that_wait_together_are_stored_as_one_batch(idle):
    received = await idle.log.stream.client.subscribe("jurat.events.run.>")
    events = started(range(40))

    assert all(await asyncio.gather(*map(idle.log.append, events)))
    assert await idle.events(RunStarted) == events
    assert len({(await received.next_msg()).headers["Nats-Batch-Id"] for _ in events}) == 1


@pytest.mark.parametrize("batches", [True, False])
async def test_losers_of_a_race_do_not_take_their_group_with_them(idle, batches):
    info = await idle.log.stream.api("STREAM.INFO.JURAT_EVENTS", {})
    await idle.log.stream.api("STREAM.UPDATE.JURAT_EVENTS", info["config"] | {"allow_atomic": batches})
    assert await idle.log.append(*started([7]))
    slots = [*range(600), 3]

    won = await asyncio.gather(*map(idle.log.append, started(slots)))

    assert sorted(slot for slot, first in zip(slots, won, strict=True) if not first) == [3, 7]
    assert sorted(event.slot for event in await idle.events(RunStarted)) == list(range(600))
