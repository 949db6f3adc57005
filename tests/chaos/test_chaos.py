"""The short form of `make chaos`."""

import asyncio

import pytest

from jurat_domain.refusals import Unavailable
from jurat_views import position
from jurat_views.database import open_database
from tests.chaos.checker import check, check_log, check_traces
from tests.chaos.storm import Options, staged, storm

SHORT = {"runs": 80, "ack_wait": 1.0, "latency": 0.05, "limit": 90, "together": True, "plain": True}


@pytest.mark.long
async def test_faults_lose_nothing_and_count_nothing_twice(tmp_path, model):
    kinds = ["pause", "kill_leader", "kill_postgres", "model_500", "kill_service", "delete", "rebuild"]
    async with staged(tmp_path, model, Options(**SHORT)) as (rig, load, witness):
        struck = await storm(rig, load, witness, kinds)
        findings, log = await check(rig, witness.stored, load)

    assert (len(struck), findings) == (len(kinds), [])
    assert load.traced and len(list(check_traces([], load.traced))) == len(load.traced)
    for kind, expected in (("VerdictComputed", {"lost", "no verdict"}), ("ExecutionFinished", {"lost", "left open"})):
        damaged = [stored for stored in log if type(stored.event).__name__ != kind]
        assert expected <= {each.partition(":")[0] for each in check_log(damaged, witness.stored, load.launched)}


async def test_a_frozen_writer_of_the_read_models_loses_its_turn(servers, monkeypatch):
    monkeypatch.setattr(position, "LOCK_IDLE_SECONDS", 0.2)
    async with open_database(servers["JURAT_POSTGRES_URL"], 2) as database:
        with pytest.raises(Unavailable):
            async with position.writing(database) as frozen:
                async with asyncio.timeout(10), position.writing(database):
                    pass
                await frozen.execute("select 1")
