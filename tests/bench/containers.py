"""The median time of an attempt in a container, and of a model call from one. Needs TEST_ENGINE and TEST_IMAGE."""

import asyncio
import os

from jurat_client import AsyncClient
from tests.bench import gateway
from tests.bench.kinds import ECHO, files, time_runs
from tests.bench.measure import fresh_jurat


def cases(folder, image):
    def boxed(agent, **workspace):
        return lambda n: (agent, {"workspace": {"image": image, "path": files(folder, n), **workspace}})

    yield "command", "files", (20, 2000), boxed(ECHO)
    yield "command, a line each of setup and after", "files", (20,), boxed(ECHO, setup="true", after="true")
    yield "command, gateway", "files", (20,), boxed(ECHO | {"gateway": True})
    yield "command, network for setup only", "files", (20,), boxed(ECHO, setup="true", network=True)


async def time_attempts(jurat, env, image):
    async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
        await time_runs(client, jurat, cases(jurat.folder, image))


def main():
    engine, image = os.environ.get("TEST_ENGINE"), os.environ.get("TEST_IMAGE")
    if not (engine and image):
        print("skipped")
        return
    caller = gateway.CALLER | {"command": ["python3", *gateway.CALLER["command"][1:]]}
    with gateway.provider() as settings, fresh_jurat(JURAT_CONTAINERS=engine, **settings) as jurat, jurat.up() as env:
        asyncio.run(time_attempts(jurat, env, image))
        calls = [gateway.SMALL[1], gateway.LARGE[1]]
        asyncio.run(gateway.time_calls(jurat, env, "container", calls, caller, workspace={"image": image}))
