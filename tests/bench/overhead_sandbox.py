"""Jurat's own time for each run of a command that does nothing, in a workspace of 20 files."""

import asyncio
import os
import tempfile
from pathlib import Path
from statistics import median

from jurat_domain.events import RunCompleted, RunStarted
from tests.support import servers
from tests.support.cluster import ADMIN_KEY, Cluster
from tests.support.projects import checked, project
from tests.support.waiting import free_port


async def overhead(folder, programs):
    port = free_port()
    os.environ.update(JURAT_PORT=str(port), JURAT_ADMIN_KEY=ADMIN_KEY, JURAT_PROGRAMS=programs, JURAT_GRACE="0")
    os.environ["JURAT_WEBHOOK_KEY"] = ADMIN_KEY * 2
    cluster = Cluster(folder, f"http://127.0.0.1:{port}")
    await cluster.open()
    try:
        await cluster.start()
        agent = {"id": "idle", "kind": "command", "command": "echo ok"}
        work = project(checked(), agent, repetitions=60, concurrency=1, workspace={"path": "./small"})
        assert (await cluster.run(work))[0].verdict == "pass"
        began = {event.run_id: event.at for event in await cluster.events(RunStarted)}
        return median((end.at - began[end.run_id]).total_seconds() for end in await cluster.events(RunCompleted))
    finally:
        await cluster.close()


def main():
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as data:
        (small := Path(name, "small")).mkdir()
        for number in range(20):
            (small / f"{number}.txt").write_text("x" * 2000)
        with servers.embedded(Path(data)) as env:
            os.environ.update(env)
            for programs in ("unconfined", "sandboxed"):
                print(f"command, {programs}: {asyncio.run(overhead(Path(name), programs)) * 1000:.1f} ms a run")


if __name__ == "__main__":
    main()
