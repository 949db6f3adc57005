"""Checks NATS, the disk, Postgres and the services."""

import asyncio
import json
import shutil
from collections.abc import AsyncIterator

from jurat_bus.log import Log
from jurat_bus.upkeep.backup import read_whole
from jurat_bus.upkeep.inspection import StreamFacts, clustered, services_present, stream_facts
from jurat_bus.upkeep.monitoring import storage_at
from jurat_cli import damage
from jurat_cli.doctor.findings import Finding, ok, problem, unchecked
from jurat_cli.nats_connection import NatsConnection
from jurat_domain.refusals import Conflict, Damaged, NotFound, Unavailable
from jurat_stack.notices import waiting_for
from jurat_views.database import open_database
from jurat_views.position import written_position

_GIB = 1 << 30
_CATCH_UP_SECONDS = 3
_DISCOVERABLE = {"importer", "judge", "runner", "scheduler", "verdict"}


async def whole_log(nats: NatsConnection) -> Finding:
    try:
        await damage.require_whole(nats)
        with waiting_for("every event to be read"):
            await read_whole(nats.log)
    except Damaged as error:
        return damaged(error)
    except (NotFound, Conflict):
        return unchecked("log", "there is no finished log yet", "See the streams below.")
    return ok("log", "no event or record is missing")


def damaged(error: Damaged) -> Finding:
    found, _, repair = str(error).rpartition(". ")
    return problem("log", found, f"{repair}.")


async def streams(nats: NatsConnection) -> AsyncIterator[Finding]:
    log = nats.log
    for stream in (log.stream, log.blobs.stream, log.inbox):
        if facts := await stream_facts(stream):
            for finding in _faults(facts, nats) or [ok("streams", f"{facts.name} keeps all that it acknowledges")]:
                yield finding
        elif nats.home:
            yield ok("streams", f"{stream.name} will be made at the first start")
        else:
            yield problem("streams", f"there is no {stream.name}", "Run `jurat provision`.")


def _faults(facts: StreamFacts, nats: NatsConnection) -> list[Finding]:
    name = facts.name
    wanted = max(nats.replicas, 3 if clustered(nats.log) else 1)
    edit = f"Run `nats stream edit {name}"
    rules = [
        (facts.restoring, "is half restored", "Run `jurat restore` again with the same file."),
        (not facts.on_disk, "is kept in memory", "Back up, and restore into new streams."),
        (facts.drops_old, "may drop old messages", f"{edit} --discard new --max-msgs-per-subject=-1`."),
        (facts.expires, "lets messages expire", f"{edit} --max-age 0`."),
        (facts.replicas < wanted, f"has {facts.replicas} of {wanted} replicas", f"{edit} --replicas {wanted}`."),
        (facts.replicas_behind, "has a replica that is behind or down", "See that every NATS server is up."),
        (
            facts.max_bytes and facts.bytes > 0.9 * facts.max_bytes,
            "is over 90% full",
            f"{edit} --max-bytes SIZE`, or delete old executions.",
        ),
    ]
    return [problem("streams", f"{name} {found}", advice) for broken, found, advice in rules if broken]


async def storage(nats: NatsConnection, monitors: list[str]) -> AsyncIterator[Finding]:
    if home := nats.home:
        config = json.loads((home.path / "nats.conf").read_text())
        disk = shutil.disk_usage(home.path)
        yield _sync("NATS", config["jetstream"].get("sync_interval") == "always")
        yield _disk(str(home.path), disk.free, disk.total)
    elif not monitors:
        for check in ("sync", "disk"):
            yield unchecked(check, "NATS does not tell its clients", "Add --monitor http://HOST:8222 for each server.")
    for url in monitors:
        try:
            found = await storage_at(url)
        except Unavailable as error:
            yield problem("sync", str(error), "Give --monitor the address of the server's `http_port`.")
        else:
            yield _sync(url, found.syncs_always)
            yield _disk(url, found.free, found.total)


def _sync(server: str, always: bool) -> Finding:
    if always:
        return ok("sync", f"{server} writes each event to disk before it acknowledges it")
    advice = "Set `sync_interval: always` under `jetstream` in its configuration, and restart it."
    return problem("sync", f"{server} may lose acknowledged events in a power cut", advice)


def _disk(where: str, free: int, total: int) -> Finding:
    found = f"{free / _GIB:,.1f} GiB free at {where}"
    advice = "Add space, or delete old executions."
    if free < min(_GIB, total / 10):
        return problem("disk", found, advice)
    if free < total / 10:
        return Finding(check="disk", status="warning", found=found, advice=advice)
    return ok("disk", found)


async def read_models(nats: NatsConnection) -> AsyncIterator[Finding]:
    if url := damage.postgres_url(nats):
        yield await _lag(nats.log, url)
    elif nats.home:
        yield unchecked("read_models", "no stack is running", "Start `jurat up` to have them checked.")
    else:
        yield unchecked("read_models", "Postgres was not named", "Set JURAT_POSTGRES_URL.")


async def _lag(log: Log, url: str) -> Finding:
    head = await log.head() if await stream_facts(log.stream) else 0
    try:
        async with open_database(url, connections=1) as database:
            for _ in range(10 * _CATCH_UP_SECONDS):
                if (position := await written_position(database)) is None:
                    return problem("read_models", "there are no tables for this release", "Run `jurat provision`.")
                if position.sequence >= head:
                    return ok("read_models", "Postgres answers, and is up to date")
                await asyncio.sleep(0.1)
    except Unavailable as error:
        return problem("read_models", str(error), "Start Postgres, or correct JURAT_POSTGRES_URL.")
    assert position
    behind = f"they are {head - position.sequence:,} events behind the log"
    return problem("read_models", behind, "See that a projector runs, and read its log. A rebuild takes a while.")


async def services(nats: NatsConnection) -> AsyncIterator[Finding]:
    if nats.home and not nats.stack:
        yield ok("services", "none runs: each command starts those that it needs")
        return
    present = await services_present(nats.log)
    if present:
        yield ok("services", f"answering: {', '.join(sorted(present))}")
    expected = _DISCOVERABLE.intersection(nats.stack.services) if nats.stack else _DISCOVERABLE
    for name in sorted(expected - present):
        advice = f"Read the files in {nats.home.logs}." if nats.home else f"Start `jurat serve {name}`."
        yield problem("services", f"no {name} answers", advice)
