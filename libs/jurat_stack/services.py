"""Runs some of the services in one process, which the fork server starts."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from socket import socket
from typing import BinaryIO

import psutil

from jurat_domain.refusals import Unavailable
from jurat_stack.child import Child
from jurat_stack.fork_server import fork_server


class Services(Child):
    def __init__(self, name: str, logs: Path, services: list[str], env: Mapping[str, str]) -> None:
        super().__init__(name, logs, [], env=env)
        self._services = services

    def _spawn(self, log: BinaryIO) -> "_Forked":
        try:
            return _Forked(*fork_server.fork(self._services, self.env, log))
        except (OSError, psutil.Error) as error:
            raise Unavailable(f"the {self.name} services cannot start: {error}") from None


class _Forked:
    """Stands in for the Popen of a process that is not our child."""

    def __init__(self, pid: int, channel: socket) -> None:
        self.pid = pid
        self._process, self._channel = psutil.Process(pid), channel

    def poll(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            if self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE:
                return None
        return 1

    def communicate(self) -> None:
        with self._channel, suppress(ConnectionError):
            self._channel.recv(1)  # Returns when the process has exited.
