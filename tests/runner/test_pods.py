"""What only a pod can meet. Needs TEST_ENGINE=kubernetes, and the rest that test_containers.py needs."""

import asyncio
import json
import subprocess
from contextlib import contextmanager
from secrets import token_hex

import pytest

from jurat_domain.events import RunInterrupted
from tests.runner import test_containers
from tests.runner.support import command, shell
from tests.runner.test_containers import NAMESPACE, boxed, containers, engine, has_started, in_pods
from tests.support.projects import checked
from tests.support.waiting import until

pytestmark = [in_pods, test_containers.pytestmark]
server = test_containers.server

WAITS = "touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.2; done; echo done"


def kubectl(*arguments, given=None):
    command = ["kubectl", f"--namespace={NAMESPACE}", *arguments]
    return subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=True).stdout


@contextmanager
def created(**manifest):
    kubectl("create", "--filename=-", given=manifest)
    try:
        yield
    finally:
        kubectl("delete", "--filename=-", given=manifest)


async def started_pod():
    await asyncio.to_thread(until, has_started, 60)
    pods = json.loads(kubectl("get", "pods", "--selector=jurat.dev/run", "--output=json"))["items"]
    [pod] = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    return pod


async def let_it_end(pod):
    await asyncio.to_thread(engine, "exec", pod["metadata"]["name"], "--", "touch", "/tmp/go")


@pytest.fixture
def runtime_class(monkeypatch):
    name = f"jurat-test-{token_hex(3)}"
    monkeypatch.setenv("JURAT_POD_RUNTIME_CLASS", name)
    return name


async def test_a_pod_gets_the_runtime_class_and_one_that_is_missing_halts(runtime_class, server):
    execution, _ = await server.run(boxed(checked(), shell(WAITS)))
    assert execution.status == "halted" and f'RuntimeClass "{runtime_class}" not found' in execution.reason

    with created(apiVersion="node.k8s.io/v1", kind="RuntimeClass", metadata={"name": runtime_class}, handler="runc"):
        execution = await server.launch(boxed(checked(), shell(WAITS)))
        pod = await started_pod()
        await let_it_end(pod)
        assert (await server.wait(execution)).verdict == "pass"
    assert pod["spec"]["runtimeClassName"] == runtime_class


async def test_an_evicted_pod_costs_an_attempt_and_is_no_failure_of_the_agent(server):
    execution = await server.launch(boxed(checked(), shell(WAITS)))
    name = (await started_pod())["metadata"]["name"]

    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    kubectl("create", f"--raw=/api/v1/namespaces/{NAMESPACE}/pods/{name}/eviction", "--filename=-", given=eviction)
    await asyncio.to_thread(until, lambda: f"pod/{name}" not in containers())
    await let_it_end(await started_pod())

    assert (await server.wait(execution)).verdict == "pass"
    [interrupted] = await server.events(RunInterrupted)
    assert "the pod was evicted" in interrupted.message


async def test_an_agent_whose_relay_has_stopped_is_not_to_blame(server):
    await server.launch(boxed(checked(), shell(WAITS, gateway=True)))
    pod = await started_pod()
    await asyncio.to_thread(
        engine, "exec", pod["metadata"]["name"], "--container=relay", "--", "sh", "-c", "kill -9 -1"
    )
    await let_it_end(pod)
    await asyncio.to_thread(until, lambda: f"pod/{pod['metadata']['name']}" not in containers())
    await let_it_end(await started_pod())

    [interrupted] = await server.events(RunInterrupted)
    assert "relay has stopped" in interrupted.message


async def test_pods_wait_for_room_in_a_quota(server):
    with created(apiVersion="v1", kind="ResourceQuota", metadata={"name": "jurat-test"}, spec={"hard": {"pods": 2}}):
        execution, _ = await server.run(boxed(checked(), shell("echo done")), repetitions=4)
    assert execution.counts.passed == 4
    assert not await server.events(RunInterrupted)


async def test_large_input_output_and_files_arrive_whole(server, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/large").write_bytes(bytes(range(256)) * 120_000)
    (tmp_path / "checks.py").write_text(
        "def whole(run): return open(f'{run.workspace}/copy', 'rb').read() == bytes(range(256)) * 120_000"
    )
    code = "import shutil, sys; shutil.copy('large', 'copy'); print('x' * 500_000, len(sys.stdin.read().strip()))"
    scenarios = checked({"python": "checks:whole"}, prompt="y" * 90_000)

    _, [slot] = await server.run(boxed(scenarios, command(["python3", "-c", code]), path="shop"))

    assert (slot.message, slot.verdict) == (None, "pass")
    assert f"{'x' * 500_000} 90000" in [step.text for step in await server.record(slot)]
