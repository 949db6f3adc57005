"""Runs commands in an attempt's pod, and says why it has stopped."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from jurat_runner.attempt import Ended
from jurat_runner.environments.base import Spec
from jurat_runner.environments.container import Container
from jurat_runner.environments.kubernetes.api import ClusterError, Pods
from jurat_runner.environments.kubernetes.exec import as_process
from jurat_runner.environments.kubernetes.manifest import MAIN, NETWORK_LABEL, RELAY
from jurat_runner.environments.kubernetes.status import fault_of, is_out_of_memory
from jurat_runner.processes import Process

_POLICY_SECONDS = 2
_STATUS_SECONDS = 10


class Pod(Container):
    def __init__(self, pods: Pods, name: str, scratch: Path, spec: Spec) -> None:
        super().__init__(scratch, spec)
        self._pods, self.name = pods, name

    def exec(self, command: Sequence[str]) -> AbstractAsyncContextManager[Process]:
        return self._exec_in(MAIN, command)

    def exec_beside(self, command: Sequence[str]) -> AbstractAsyncContextManager[Process]:
        return self._exec_in(RELAY, command)

    @asynccontextmanager
    async def _exec_in(self, container: str, command: Sequence[str]) -> AsyncIterator[Process]:
        async with AsyncExitStack() as stack:
            try:
                socket = await stack.enter_async_context(self._pods.exec(self.name, container, command))
            except ClusterError as error:
                raise await self.fault() or error from None
            yield await stack.enter_async_context(as_process(socket))

    async def set_network(self, allowed: bool) -> None:
        """Change the label that the NetworkPolicy selects. Kubernetes does not report when that has taken effect."""
        await self._pods.patch(self.name, {"labels": {NETWORK_LABEL: str(allowed).lower()}})
        await asyncio.sleep(_POLICY_SECONDS)

    async def fault(self) -> Ended | None:
        """Wait a while, since the kubelet reports a container's end after its connections have closed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_STATUS_SECONDS):
                async for pod in self._pods.states(self.name):
                    if is_out_of_memory(pod):
                        return self.out_of_memory()
                    if fault := fault_of(pod):
                        return fault
                return Ended("error", "the pod was evicted or deleted")
        return None
