import asyncio
import inspect
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from jurat_client import AsyncClient, Client, NotFound, NotTheAgentsFault, Refusal
from jurat_formats.project_file import read_project
from tests.support.cluster import ADMIN_KEY
from tests.support.projects import checked, project, said

EXTERNAL = {"id": "far", "kind": "external"}
EXAMPLE = Path(__file__).parents[2] / "examples" / "external"


@asynccontextmanager
async def serving(cluster, function, **options):
    task = asyncio.create_task(cluster.client.serve("far", function, **options))
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def test_the_sync_client_has_every_method_of_the_async_one():
    methods = {name: method for name, method in inspect.getmembers(AsyncClient, callable) if name[0] != "_"}
    del methods["aclose"]
    assert {name: getattr(getattr(Client, name, None), "__wrapped__", None) for name in methods} == methods


async def test_the_sync_client_launches_reads_and_follows(cluster):
    await cluster.apply(project(checked()))

    async def inside_a_running_loop():
        with Client(cluster.url, ADMIN_KEY) as jurat:
            cursor = jurat.cursor()
            execution = jurat.wait(jurat.launch("exp", repetitions=2).id)
            assert len(list(jurat.runs(verdict="pass"))) == 2
            assert list(jurat.slots(execution.id, verdict="fail")) == []
            assert next(jurat.follow(["jurat.ExecutionFinished.v1"], cursor)).typed().execution == execution.id
            with pytest.raises(Refusal, match="did you mean 'repetitions'"):
                jurat.launch("exp", repetitons=2)
            with pytest.raises(NotFound):
                jurat.serve("nobody", str)

    await asyncio.to_thread(asyncio.run, inside_a_running_loop())


async def test_publishing_and_following_outlast_an_outage(cluster):
    await cluster.apply(project(checked(), EXTERNAL))
    jurat, place = cluster.client, {"experiment": "exp", "scenario": "s", "agent": "far"}
    events = jurat.follow(["jurat.VerdictComputed.v1"], await jurat.cursor())
    assert (await jurat.publish_deployment("far", "abc", label="prod")).agent_version == 2
    first = await jurat.publish_run(said("Hi"), id="trace", **place)
    assert await jurat.publish_run(said("Hi"), id="trace", **place) == first
    assert (await anext(events)).data["run_id"] == first.run_id
    await cluster.stop("api")
    both = asyncio.gather(anext(events), jurat.publish_run(said("Hi"), **place))
    await asyncio.sleep(0.1)
    await cluster.start("api")
    event, second = await both
    assert event.data["run_id"] == second.run_id != first.run_id
    assert (await jurat.execution((await jurat.request_execution("exp")).execution)).status == "running"


async def test_a_served_function_ends_each_run_by_what_it_does(cluster):
    outcomes = {
        "text": ("Hello", "completed"),
        "messages": (said("Hello"), "completed"),
        "bug": (TimeoutError("own"), "failed"),
        "exit": (SystemExit(1), "failed"),
        "nothing": (None, "failed"),
        "unreadable": ({"what": 1}, "failed"),
        "unwritable": (object(), "failed"),
        "outage": (NotTheAgentsFault("no database"), "error"),
    }

    def agent(prompt):
        if isinstance(outcome := outcomes[prompt.removeprefix("Shop\n\n")][0], BaseException):
            raise outcome
        return outcome

    scenarios = [checked({"contains": "Hello"}, id=name, prompt=name)[0] for name in outcomes]
    execution = await cluster.launch(project(scenarios, EXTERNAL, context="Shop"))
    async with serving(cluster, agent):
        assert (await cluster.wait(execution)).counts.passed == 2
    assert {s.scenario: s.status for s in await cluster.slots(execution)} == {n: o[1] for n, o in outcomes.items()}


async def test_a_worker_keeps_to_its_concurrency_and_outlasts_an_outage(cluster):
    started, go = asyncio.Queue(), asyncio.Event()

    async def agent(prompt):
        started.put_nowait(prompt)
        await go.wait()
        return "Hello"

    execution = await cluster.launch(project(checked(), EXTERNAL, repetitions=5))
    async with serving(cluster, agent, concurrency=2):
        await started.get(), await started.get()
        await cluster.stop("api")
        assert started.empty()
        go.set()
        await asyncio.sleep(0.1)
        await cluster.start("api")
        assert (await cluster.wait(execution)).counts.passed == 5


async def test_a_deadline_frees_a_place_and_a_stopped_worker_does_not_blame_the_agent(cluster):
    started = asyncio.Queue()

    async def agent(prompt):
        started.put_nowait(prompt)
        await asyncio.Future()

    execution = await cluster.launch(project(checked(id="short", time_limit=1) + checked(), EXTERNAL, concurrency=1))
    async with serving(cluster, agent, concurrency=1), asyncio.timeout(30):
        await started.get(), await started.get()
    await cluster.wait(execution)
    assert [slot.status for slot in await cluster.slots(execution)] == ["time_limit", "error"]


async def test_the_example_passes(cluster):
    await cluster.client.apply(read_project(EXAMPLE / "jurat.yaml"))
    env = {"JURAT_URL": cluster.url, "JURAT_API_KEY": ADMIN_KEY}
    worker = await asyncio.create_subprocess_exec(sys.executable, EXAMPLE / "worker.py", env=env)
    try:
        assert (await cluster.wait((await cluster.client.launch("orders")).id)).verdict == "pass"
        publisher = await asyncio.create_subprocess_exec(sys.executable, EXAMPLE / "publish.py", env=env, stdout=-1)
        assert (await publisher.communicate())[0] == b"pass\n"
    finally:
        worker.kill()
        await worker.wait()
