"""The services, as tasks of the test's own process, each with its own connection."""

import asyncio
import json
import os
from collections import defaultdict
from importlib import import_module
from traceback import format_exception

import asyncpg
import httpx

from jurat_bus import subjects
from jurat_bus.broker import Broker
from jurat_bus.settings import BusSettings
from jurat_cli.commands.servers import SERVICES
from jurat_client import AsyncClient
from jurat_domain.project import ProjectLaunch
from jurat_formats.project_file import read_project
from jurat_views.position import NEXT, start_over
from jurat_views.statements import SCHEMA, SQL

ADMIN_KEY = "jurat_test-admin-key-0123456789"


async def _empty_read_models(url):
    """Deletes the rows, with triggers off, if the tables are there. That is far quicker than making them again."""
    connection = await asyncpg.connect(url, server_settings={"search_path": f"{NEXT}, {SCHEMA}"})
    await connection.execute("begin; set local session_replication_role = replica")
    await SQL.lock_schema(connection, schema=SCHEMA)  # The last test's projector may still be committing.
    await connection.execute(f"drop schema if exists {NEXT} cascade")
    if tables := await connection.fetch("select tablename from pg_tables where schemaname = $1", SCHEMA):
        await connection.execute(";".join(f"delete from {name}" for (name,) in tables))
        await SQL.start_position(connection, whole_at=0, recovery="")
    else:
        await start_over(connection, 0)
    await connection.execute("commit")
    await connection.close()


class Cluster:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.client = AsyncClient(url, ADMIN_KEY)
        self.http = httpx.AsyncClient(
            base_url=f"{url}/v1", headers={"Authorization": f"Bearer {ADMIN_KEY}"}, verify=False, timeout=60
        )
        self._tasks = defaultdict(list)

    async def open(self):
        """With an empty log and empty read models."""
        self._broker = Broker(BusSettings())
        streams = (await self._broker.connect()).jetstream()
        for stream in await streams.streams_info():
            await streams.delete_stream(stream.config.name)
        self.log = await self._broker.open_log()
        await _empty_read_models(os.environ["JURAT_POSTGRES_URL"])

    async def close(self):
        await self.stop(*self._tasks)
        await self.client.aclose()
        await self.http.aclose()
        await self._broker.stop()

    async def start(self, *names):
        """One more replica of each. By default, of all."""
        settings = BusSettings()
        for name in names or SERVICES:
            self._tasks[name].append(asyncio.create_task(self._serve(name, settings)))
        if "api" in (names or SERVICES):
            await self.client.catch_up()

    async def stop(self, *names):
        tasks = [task for name in names for task in self._tasks.pop(name, [])]
        for task in tasks:
            task.cancel()
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            assert isinstance(outcome, asyncio.CancelledError), outcome and "".join(format_exception(outcome))

    async def _serve(self, name, settings):
        broker = Broker(settings)
        try:
            await import_module(f"jurat_{name}.app").serve(await broker.open_log())
        finally:
            await broker.stop()

    async def apply(self, project, launch=None):
        (self.folder / "jurat.json").write_text(json.dumps(project))
        request = read_project(self.folder / "jurat.json")
        request.launch = launch
        return await self.client.apply(request)

    async def launch(self, project, **options):
        return (await self.apply(project, ProjectLaunch(**options))).executions[0].id

    async def wait(self, execution):
        async with asyncio.timeout(60):
            return await self.client.wait(execution)

    async def run(self, project, **options):
        """The ended execution and its slots."""
        execution = await self.wait(await self.launch(project, **options))
        return execution, await self.slots(execution.id)

    async def run_one(self, project, **options):
        _, (slot,) = await self.run(project, **options)
        return slot

    async def slots(self, execution):
        return [slot async for slot in self.client.slots(execution)]

    async def record(self, slot):
        return [step async for step in self.client.record(slot.run_id)]

    async def events(self, kind):
        return [s.event async for s in self.log.read(subjects.ALL, records=True) if isinstance(s.event, kind)]

    async def stored_bytes(self):
        """All that the log and its blobs hold."""
        content = b""
        for stream in (self.log.stream, self.log.blobs.stream):
            after = 0
            while message := await stream.next(">", after):
                content, after = content + message.body, message.sequence
        return content
