"""Starts and deletes the pods of attempts, and removes those that a dead runner left."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import structlog
from kubernetes_asyncio import config
from kubernetes_asyncio.client import ApiClient, Configuration, V1Pod
from kubernetes_asyncio.stream import WsApiClient

from jurat_runner.attempt import Attempt, Ended
from jurat_runner.environments.base import Spec
from jurat_runner.environments.container import Container
from jurat_runner.environments.kubernetes.api import ClusterError, Pods
from jurat_runner.environments.kubernetes.manifest import HEARTBEAT, MAIN, NAME, NAME_LABEL, RUN_LABEL, pod_of
from jurat_runner.environments.kubernetes.pod import Pod
from jurat_runner.environments.kubernetes.status import CannotPull, containers_of, fault_of, is_running, unschedulable
from jurat_runner.settings import RunnerSettings

_HEARTBEAT_SECONDS = 10
_ABANDONED_SECONDS = 35
_MAX_CONNECTIONS = 10_000

logger = structlog.get_logger()


@asynccontextmanager
async def connected(settings: RunnerSettings) -> AsyncIterator["Cluster"]:
    """Connect as the runner's service account in a pod, and as KUBECONFIG says elsewhere."""
    access = Configuration()
    access.connection_pool_maxsize = _MAX_CONNECTIONS
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ:
            config.load_incluster_config(client_configuration=access)
        else:
            await config.load_kube_config(client_configuration=access)
    except config.ConfigException as error:
        raise Ended("error", f"the runner has no access to Kubernetes: {error}", halts=True) from None
    async with ApiClient(access) as client, WsApiClient(access, heartbeat=30) as sockets:
        cluster = Cluster(Pods(client, sockets, settings.pod_namespace))
        cleaner = asyncio.create_task(cluster.remove_abandoned_pods())
        try:
            yield cluster
        finally:
            cleaner.cancel()


class Cluster:
    def __init__(self, pods: Pods) -> None:
        self._pods = pods
        self._held: set[str] = set()

    async def resolve(self, attempt: Attempt, spec: Spec) -> str:
        """Start a pod and read which image it got, so that the runner needs no access to the registry."""
        async with self._running(attempt, spec, Path("/scratch"), is_pinned=False) as pod:
            [main] = [container for container in containers_of(pod) if container.name == MAIN]
            return str(main.image_id).rpartition("://")[2]

    @asynccontextmanager
    async def container(self, attempt: Attempt, spec: Spec) -> AsyncIterator[Container]:
        async with self._running(attempt, spec, attempt.scratch, is_pinned=True) as pod:
            yield Pod(self._pods, pod.metadata.name, attempt.scratch, spec)

    @asynccontextmanager
    async def _running(self, attempt: Attempt, spec: Spec, scratch: Path, *, is_pinned: bool) -> AsyncIterator[V1Pod]:
        for earlier in await self._pods.labelled(RUN_LABEL, attempt.run_id):
            if earlier.metadata.name not in self._held:
                await self._pods.delete(earlier.metadata.name)
        manifest = pod_of(attempt, spec, scratch)
        name = manifest["metadata"]["name"]
        self._held.add(name)
        heartbeats = asyncio.create_task(self._send_heartbeats(name))
        try:
            yield await self._start(manifest, attempt.shared.settings.pod_start_seconds, is_pinned)
        finally:
            heartbeats.cancel()
            self._held.remove(name)
            await asyncio.shield(self._pods.delete(name))

    async def _start(self, manifest: dict[str, Any], seconds: float, is_pinned: bool) -> V1Pod:
        """Wait for room in the quota and on a node, which other pods or an autoscaler may make.

        Wait for a pinned image too. It has been pulled before, and a node refuses many pulls at once.
        """
        name = manifest["metadata"]["name"]

        def waited(cause: str) -> Ended:
            return Ended("error", f"the pod has waited {seconds:g} seconds, and {cause}", final=True)

        late = not_started = waited(f"it did not start: `kubectl get events` tells why, under {name}")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while refusal := await self._create(manifest):
                    late = waited(f"it cannot be created: {refusal}")
                    await asyncio.sleep(2)
                async for pod in self._pods.states(name):
                    fault = fault_of(pod)
                    if fault and not (is_pinned and isinstance(fault, CannotPull)):
                        raise fault
                    if is_running(pod):
                        return pod
                    if why := unschedulable(pod):
                        late = waited(f"it cannot be scheduled: {why}")
                    elif not isinstance(late, CannotPull):
                        late = fault or not_started
                raise Ended("error", "the pod was deleted before it started")
        raise late

    async def _create(self, manifest: dict[str, Any]) -> ClusterError | None:
        """Return the refusal if the namespace's quota is used up."""
        try:
            await self._pods.create(manifest)
        except ClusterError as error:
            if not error.is_over_quota:
                raise
            return error
        return None

    async def _send_heartbeats(self, name: str) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            with suppress(ClusterError):
                await self._pods.patch(name, {"annotations": {HEARTBEAT: str(round(time.time()))}})

    async def remove_abandoned_pods(self) -> None:
        """Delete each pod whose heartbeat has stood still, by this runner's clock alone, so that clocks may differ."""
        first_seen: dict[tuple[str, str | None], float] = {}
        while True:
            try:
                pods = [pod.metadata for pod in await self._pods.labelled(NAME_LABEL, NAME)]
            except ClusterError as error:
                logger.warning("abandoned pods cannot be listed", cause=str(error))
                pods = []
            now = time.monotonic()
            beats = [(pod.name, (pod.annotations or {}).get(HEARTBEAT)) for pod in pods if pod.name not in self._held]
            first_seen = {beat: first_seen.get(beat, now) for beat in beats}
            for (name, _), since in first_seen.items():
                if now - since > _ABANDONED_SECONDS:
                    await self._pods.delete(name)
            await asyncio.sleep(_HEARTBEAT_SECONDS)
