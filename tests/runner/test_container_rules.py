"""What holds for containers and pods without starting one."""

import io
import json
import tarfile
from types import SimpleNamespace

import pytest
from kubernetes_asyncio.client import ApiClient

from jurat_domain.workspace import Workspace
from jurat_runner.environments.archives import unpack
from jurat_runner.environments.kubernetes.status import fault_of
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


def container(**state):
    known = {"name": "attempt", "image": "shop", "imageID": "", "ready": False, "restartCount": 0}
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
    reply = SimpleNamespace(data=json.dumps({"metadata": {}, "status": status}))
    async with ApiClient() as client:
        fault = fault_of(client.deserialize(reply, "V1Pod"))
    assert (fault.status, fault.worth_retrying) == ("error", is_retried)
    assert cause in str(fault)


def test_limits_that_nothing_would_enforce_are_refused():
    with pytest.raises(ValueError, match="has limits but no image"):
        Workspace(limits={"memory": "1GB"})


async def test_without_an_engine_the_agent_does_not_run_on_the_runners_machine_instead(cluster, tmp_path):
    agent = shell(f"touch {tmp_path}/ran; echo done")
    execution, _ = await cluster.run(project(checked(), agent, workspace={"image": "python:3.12"}))
    assert execution.status == "halted" and "JURAT_CONTAINERS" in execution.reason
    assert not (tmp_path / "ran").exists()
