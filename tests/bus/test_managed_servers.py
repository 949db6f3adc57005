"""Postgres behind PgBouncer, and NATS accounts with limits."""

import asyncio
import json
import os
import shutil
from contextlib import asynccontextmanager
from urllib.parse import urlsplit
from uuid import uuid4

import asyncpg
import pytest

from jurat_bus.broker import Broker
from jurat_bus.settings import BusSettings
from jurat_bus.stream import leads_a_majority
from jurat_bus.upkeep.provisioning import provision_queues
from jurat_cli.commands.provision import provision
from jurat_domain.refusals import NotFound, Refusal
from jurat_stack.child import Child
from jurat_stack.nats import nats_binary
from tests.support.model import echo
from tests.support.projects import cases, project
from tests.support.waiting import eventually, free_port

MB = 1 << 20
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@asynccontextmanager
async def running(folder, command, port):
    server = Child("server", folder, command, env={})
    server.start()
    try:
        await server.listening(port)
        yield
    finally:
        await server.stop()


@asynccontextmanager
async def pgbouncer(folder, url):
    """Yields the URL of an empty database, behind a pool of two connections."""
    direct, port, name = urlsplit(url), free_port(), f"pooled_{uuid4().hex}"
    connection = await asyncpg.connect(url)
    await connection.execute(f"create database {name}")
    await connection.close()
    (folder / "users").write_text(f'"{direct.username}" "{direct.password}"\n')
    settings = [
        "[databases]",
        f"{name} = host={direct.hostname} port={direct.port}",
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        f"listen_port = {port}",
        "unix_socket_dir =",
        f"auth_file = {folder / 'users'}",
        "pool_mode = transaction",
        "default_pool_size = 2",
        "user = nobody" if os.geteuid() == 0 else "",
    ]
    (folder / "pgbouncer.ini").write_text("\n".join(settings))
    async with running(folder, [PGBOUNCER, str(folder / "pgbouncer.ini")], port):
        yield f"postgresql://{direct.username}:{direct.password}@127.0.0.1:{port}/{name}"


@asynccontextmanager
async def managed_nats(folder, disk=1 << 40, **limits):
    """Yields the URL of an account that requires each stream to have a size."""
    port = free_port()
    account = {"jetstream": {"max_bytes_required": True, **limits}, "users": [{"user": "u", "password": "p"}]}
    config = {
        "listen": f"127.0.0.1:{port}",
        "jetstream": {"store_dir": str(folder / "nats"), "max_file_store": disk},
        "accounts": {"managed": account},
    }
    (folder / "nats.conf").write_text(json.dumps(config, indent=2))
    async with running(folder, [nats_binary(), "-c", str(folder / "nats.conf")], port):
        yield f"nats://u:p@127.0.0.1:{port}"


async def provisioned_sizes(url, **settings):
    broker = Broker(BusSettings(nats_url=url, **settings))
    try:
        async with asyncio.timeout(20):
            log = await broker.open_log()
            await provision_queues(log)
        streams = (log.stream, log.blobs.stream, log.inbox, log.sessions)
        return [(await stream.info()).config.max_bytes // MB for stream in streams]
    finally:
        await broker.stop()


@pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
async def test_everything_works_behind_pgbouncer_in_transaction_mode(idle, tmp_path, monkeypatch):
    async with pgbouncer(tmp_path, os.environ["JURAT_POSTGRES_URL"]) as url:
        monkeypatch.setenv("JURAT_POSTGRES_URL", url)
        await provision()
        await idle.start()
        await idle.start("projector")
        execution, slots = await idle.run(project(cases(3)))
        assert execution.counts.passed == 3

        routes = ["projects", "agents", "agents/bot/versions", "experiments", "experiments/exp", "executions", "runs"]
        routes += ["scores", "keys", "schedules", "webhooks", "rejections", f"runs/{slots[0].run_id}"]
        routes += ["verdicts", "positions", f"runs/{slots[0].run_id}/events"]
        routes += [
            f"experiments/exp/{part}" for part in ("agreement", "failing-evaluations", "review", "labelled-runs")
        ]
        routes += [f"executions/{execution.id}/{part}" for part in ("slots", "outcomes", "export")]
        answers = await asyncio.gather(*map(idle.http.get, routes))
        assert [answer.url.path for answer in answers if answer.status_code != 200] == []

        await idle.client.rebuild()
        assert await idle.slots(execution.id) == slots
        await idle.client.delete(execution.id)
        await idle.client.catch_up()
        with pytest.raises(NotFound):
            await idle.client.execution(execution.id)
        await idle.stop("api", "projector")


@pytest.mark.parametrize(
    ("limits", "settings", "sizes"),
    [
        ({}, {}, [4608, 4096, 1024, 102]),
        ({"max_file": 1000 * MB}, {}, [450, 400, 100, 10]),
        ({"max_file": 1000 * MB, "disk_max_stream_bytes": 150 * MB}, {}, [150, 150, 100, 10]),
        ({"disk": 100 * MB}, {}, [72, 16, 4, 6]),
        ({"max_file": 1000 * MB}, {"nats_inbox_bytes": "500MiB", "nats_sessions_bytes": "2MiB"}, [450, 25, 500, 2]),
    ],
)
async def test_streams_get_sizes_that_the_account_allows(tmp_path, limits, settings, sizes):
    async with managed_nats(tmp_path, **limits) as url:
        assert await provisioned_sizes(url, **settings) == sizes


@pytest.mark.parametrize(
    ("limits", "advice"),
    [
        ({"disk_max_stream_bytes": 10 * MB}, "JURAT_NATS_BLOBS_BYTES"),
        ({"disk": 10 * MB}, "JURAT_NATS_BLOBS_BYTES"),
        ({"max_streams": 2}, "four streams"),
    ],
)
async def test_streams_that_cannot_fit_are_refused(tmp_path, limits, advice):
    async with managed_nats(tmp_path, **limits) as url:
        with pytest.raises(Refusal, match=advice):
            await provisioned_sizes(url, nats_blobs_bytes="1GB")


async def test_provision_and_serve_name_the_size_that_cannot_fit(tmp_path, jurat, servers):
    async with managed_nats(tmp_path, max_file=100 * MB) as url:
        env = servers | {"JURAT_NATS_URL": url, "JURAT_NATS_EVENTS_BYTES": "1GB"}
        commands = [jurat.start("provision", **env), jurat.start("serve", "verdict", **env)]
        for done in [jurat.finish(command) for command in commands]:
            assert done.returncode == 2, done.stderr
            assert done.stderr.startswith("jurat: NATS has no room for the stream JURAT_EVENTS")
            assert done.stderr.endswith("set a smaller JURAT_NATS_EVENTS_BYTES\n")


@pytest.mark.parametrize(
    ("leader", "silences", "leads"),
    [("a", [0.5, 60], True), ("a", [5, 5], False), ("a", [0, 0], False), ("", [0.5, 0.5], False)],
)
def test_only_a_leader_in_touch_with_a_majority_knows_where_the_log_ends(leader, silences, leads):
    cluster = {"leader": leader, "replicas": [{"active": seconds * 1e9} for seconds in silences]}
    assert leads_a_majority({"config": {"num_replicas": 3}, "cluster": cluster}) == leads


@pytest.fixture
async def limited(tmp_path, servers, monkeypatch):
    async with managed_nats(tmp_path, max_file=100 * MB, max_ack_pending=1000) as url:
        monkeypatch.setitem(servers, "JURAT_NATS_URL", url)
        yield


async def test_a_full_stream_is_reported_and_work_goes_on_when_it_may_grow(limited, cluster, model):
    stream, is_full = cluster.log.stream, asyncio.Event()

    async def answer_when_full(request):
        await eventually(is_full.is_set)
        return echo(request)

    async def wait_of_the_execution():
        return (await cluster.client.execution(execution)).waiting_for

    model.agent = answer_when_full
    execution = await cluster.launch(project(cases(2)))
    await eventually(lambda: len(model.calls("agent")) == 2)
    info = await stream.api("STREAM.INFO.JURAT_EVENTS", {})
    await stream.api("STREAM.UPDATE.JURAT_EVENTS", info["config"] | {"max_bytes": info["state"]["bytes"] + 100})
    is_full.set()

    cause = "NATS has no space for JURAT_EVENTS (maximum bytes exceeded)"
    refused = await cluster.http.post("executions", json={"experiment": "exp"})
    assert refused.status_code == 503
    assert cause in refused.json()["detail"]
    assert cause in (await eventually(wait_of_the_execution)).detail

    await stream.api("STREAM.UPDATE.JURAT_EVENTS", info["config"])
    assert (await cluster.wait(execution)).counts.passed == 2
    assert [each.id async for each in cluster.client.executions()] == [execution]
