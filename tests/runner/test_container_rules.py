"""What holds for containers and pods without starting one."""

import io
import json
import tarfile
from types import SimpleNamespace

import pytest
from kubernetes_asyncio.client import ApiClient

from jurat_domain.workspace import Workspace
from jurat_runner.environments.archives import unpack
from jurat_runner.environments.kubernetes.api import ClusterError
from jurat_runner.environments.kubernetes.status import fault_of, is_out_of_memory
from tests.runner.support import shell
from tests.support.projects import checked, project


def archive_of(*members):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            tar.addfile(member)
    return archive


def test_no_link_from_a_container_leads_out_of_the_workspace(tmp_path):
    (tmp_path / "secret").touch()
    links = {"kept": "file", "here": ".", "up": "..", "absolute": "/etc", "chain": "here/..", "up/planted": "secret"}
    members = [("file", tarfile.REGTYPE, ""), ("hard", tarfile.LNKTYPE, "../secret")]

    unpack(archive_of(*members, *((name, tarfile.SYMTYPE, to) for name, to in links.items())), tmp_path / "workspace")

    assert {path.name for path in (tmp_path / "workspace").iterdir()} == {"file", "kept", "here"}
    assert {path.name for path in tmp_path.iterdir()} == {"secret", "workspace"}


@pytest.mark.parametrize("name", ["../planted", "/planted"])
def test_a_file_from_a_container_is_written_nowhere_else(tmp_path, name):
    with pytest.raises(tarfile.TarError):
        unpack(archive_of((name, tarfile.REGTYPE, "")), tmp_path / "workspace")


async def pod_with(status):
    async with ApiClient() as client:
        return client.deserialize(SimpleNamespace(data=json.dumps({"metadata": {}, "status": status})), "V1Pod")


def container(name="attempt", **state):
    known = {"name": name, "image": "shop", "imageID": "", "ready": False, "restartCount": 0}
    return {"containerStatuses": [known | {"state": state}]}


@pytest.mark.parametrize(
    ("status", "cause", "is_retried"),
    [
        ({"reason": "Evicted", "message": "The node was low on memory."}, "evicted: The node was low", True),
        ({"reason": "Evicted", "message": "Storage usage exceeds the total limit of containers."}, "evicted", False),
        ({"conditions": [{"type": "DisruptionTarget", "status": "True", "message": "Drained"}]}, "evicted: Dr", True),
        (container(waiting={"reason": "ImagePullBackOff", "message": "denied"}), "cannot be pulled: denied", False),
        (container(terminated={"reason": "StartError", "message": "no sh", "exitCode": 128}), "start: no sh", True),
    ],
)
async def test_what_happens_to_a_pod_is_an_error_that_says_so(status, cause, is_retried):
    fault = fault_of(await pod_with(status))
    assert (fault.status, fault.worth_retrying) == ("error", is_retried)
    assert cause in str(fault)


@pytest.mark.parametrize("name", ["attempt", "relay"])
async def test_only_the_agents_own_container_goes_over_its_memory_limit(name):
    pod = await pod_with(container(name, terminated={"reason": "OOMKilled", "exitCode": 137}))
    assert is_out_of_memory(pod) == (name == "attempt")


@pytest.mark.parametrize(
    ("status", "message", "waits"),
    [
        (403, "exceeded quota: jurat-attempts, requested: pods=1", True),
        (403, "status unknown for quota: jurat-attempts, resources: pods", True),
        (409, 'Operation cannot be fulfilled on resourcequotas "jurat-attempts": the object has been modified', True),
        (403, "failed quota: jurat-attempts: must specify limits.cpu", False),
    ],
)
def test_a_quota_makes_a_pod_wait_and_other_refusals_halt(status, message, waits):
    error = ClusterError(status, message)
    assert (error.is_over_quota, error.halts) == (waits, not waits)


def test_limits_that_nothing_would_enforce_are_refused():
    with pytest.raises(ValueError, match="has limits but no image"):
        Workspace(limits={"memory": "1GB"})


async def test_without_an_engine_the_agent_does_not_run_on_the_runners_machine_instead(cluster, tmp_path):
    agent = shell(f"touch {tmp_path}/ran; echo done")
    execution, _ = await cluster.run(project(checked(), agent, workspace={"image": "python:3.12"}))
    assert execution.status == "halted" and "JURAT_CONTAINERS" in execution.reason
    assert not (tmp_path / "ran").exists()
