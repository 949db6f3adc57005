"""Calls the Kubernetes API for the pods of one namespace."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from http import HTTPStatus
from typing import Any, cast

from aiohttp import ClientError, ClientResponseError, ClientWebSocketResponse
from kubernetes_asyncio.client import ApiClient, ApiException, CoreV1Api, V1Pod
from kubernetes_asyncio.stream import WsApiClient

from jurat_runner.attempt import Ended
from jurat_runner.environments.kubernetes.exec import PROTOCOL

_TIMEOUT_SECONDS = 30
_POLL_SECONDS = 0.25
# A quota is used up, is too new to have been counted, or was changed by another request at the same moment.
_OF_QUOTAS = ("exceeded quota", "status unknown for quota", "cannot be fulfilled on resourcequotas")


class ClusterError(Ended):
    def __init__(self, status: int | None, message: str) -> None:
        self.is_gone = status == HTTPStatus.NOT_FOUND
        self.is_over_quota = any(words in message for words in _OF_QUOTAS)
        needs_a_person = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.UNPROCESSABLE_ENTITY)
        super().__init__("error", message, halts=needs_a_person and not self.is_over_quota)


@contextmanager
def _as_cluster_errors() -> Iterator[None]:
    try:
        yield
    except ApiException as error:
        message = error.reason
        with suppress(ValueError, KeyError, TypeError):
            message = json.loads(error.body or "")["message"]
        raise ClusterError(error.status, f"Kubernetes refuses the request: {message}") from None
    except ClientResponseError as error:
        raise ClusterError(error.status, f"Kubernetes refuses `exec` in the pod with status {error.status}") from None
    except (ClientError, TimeoutError) as error:
        raise ClusterError(None, f"Kubernetes does not answer: {str(error) or 'timed out'}") from None


class Pods:
    def __init__(self, client: ApiClient, sockets: WsApiClient, namespace: str) -> None:
        self._api, self._sockets = CoreV1Api(client), CoreV1Api(sockets)
        self._where: dict[str, Any] = {"namespace": namespace, "_request_timeout": _TIMEOUT_SECONDS}

    async def create(self, manifest: dict[str, Any]) -> None:
        with _as_cluster_errors():
            await self._api.create_namespaced_pod(body=cast(V1Pod, manifest), **self._where)

    async def labelled(self, label: str, value: str) -> list[V1Pod]:
        with _as_cluster_errors():
            return (await self._api.list_namespaced_pod(label_selector=f"{label}={value}", **self._where)).items

    async def states(self, name: str) -> AsyncIterator[V1Pod]:
        """Yield the pod again and again, less often as time goes by, until it is gone."""
        pause = _POLL_SECONDS
        while True:
            try:
                with _as_cluster_errors():
                    pod = await self._api.read_namespaced_pod(name, **self._where)
            except ClusterError as error:
                if error.is_gone:
                    return
                raise
            yield pod
            await asyncio.sleep(pause)
            pause = min(pause * 1.1, 3)

    async def patch(self, name: str, metadata: dict[str, Any]) -> None:
        with _as_cluster_errors():
            await self._api.patch_namespaced_pod(name, body={"metadata": metadata}, **self._where)

    async def delete(self, name: str) -> None:
        """Ignore a failure: the pod is gone already, or will be removed as abandoned."""
        with suppress(ClusterError), _as_cluster_errors():
            await self._api.delete_namespaced_pod(name, **self._where)

    @asynccontextmanager
    async def exec(self, name: str, container: str, command: Sequence[str]) -> AsyncIterator[ClientWebSocketResponse]:
        options: dict[str, Any] = {"command": list(command), "stdin": True, "stdout": True, "stderr": True}
        options |= {"_preload_content": False, "_headers": {"sec-websocket-protocol": PROTOCOL}, **self._where}
        async with AsyncExitStack() as stack:
            with _as_cluster_errors():
                connecting: Any = await self._sockets.connect_get_namespaced_pod_exec(
                    name, container=container, **options
                )
                socket = await stack.enter_async_context(connecting)
            yield socket
