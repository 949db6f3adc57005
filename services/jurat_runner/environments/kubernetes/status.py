"""Reads from a pod's status whether it runs, what it waits for, or why it never will run."""

from kubernetes_asyncio.client import V1ContainerStatus, V1Pod

from jurat_runner.attempt import Ended
from jurat_runner.environments.kubernetes.manifest import MAIN

_CANNOT_PULL = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_CANNOT_START = ("CreateContainerError", "CreateContainerConfigError", "RunContainerError", "StartError")


class CannotPull(Ended):
    def __init__(self, image: str, cause: str) -> None:
        super().__init__("error", f"the image {image} cannot be pulled: {cause}", halts=True)


def containers_of(pod: V1Pod) -> list[V1ContainerStatus]:
    return pod.status.container_statuses or []


def is_running(pod: V1Pod) -> bool:
    return bool(containers_of(pod)) and all(container.state.running for container in containers_of(pod))


def is_out_of_memory(pod: V1Pod) -> bool:
    """Say whether the agent's container is. If the relay's is, that is no fault of the agent's."""
    endings = (container.state.terminated for container in containers_of(pod) if container.name == MAIN)
    return any(ending and ending.reason == "OOMKilled" for ending in endings)


def unschedulable(pod: V1Pod) -> str | None:
    return next((each.message for each in pod.status.conditions or [] if each.reason == "Unschedulable"), None)


def fault_of(pod: V1Pod) -> Ended | None:
    for condition in pod.status.conditions or []:
        if condition.type == "DisruptionTarget" and condition.status == "True":
            return Ended("error", f"the pod was evicted: {condition.message}")
    if pod.status.reason == "Evicted":
        # Another attempt would go over its own disk limit again.
        return Ended("error", f"the pod was evicted: {pod.status.message}", final="limit" in pod.status.message)
    if pod.metadata.deletion_timestamp:
        return Ended("error", "the pod was evicted or deleted")
    if pod.status.phase == "Failed" and pod.status.message:
        return Ended("error", f"the pod has failed: {pod.status.message}")
    for container in containers_of(pod):
        state = container.state.waiting or container.state.terminated
        if state and state.reason in _CANNOT_PULL:
            return CannotPull(container.image, state.message)
        if state and state.reason in _CANNOT_START:
            return Ended("error", f"the pod's container cannot start: {state.message}")
        if container.state.terminated:
            return Ended("error", f"the pod's container has stopped: {container.state.terminated.reason}")
    return None
