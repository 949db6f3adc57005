"""Starts a process that imports the services' common modules once, and then forks each service process.

This module imports little, so that a command can start the server before its own slow imports.
"""

import atexit
import json
import os
import socket
import subprocess
import sys
from typing import BinaryIO

KEYS_OF_THE_COMMAND = ("JURAT_API_KEY", "JURAT_WEBHOOK_KEY")
"""The runner must not inherit these."""


class ForkServer:
    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._certificates: str | None = None
        atexit.register(self.stop)

    def start(self) -> socket.socket:
        """Start the server if need be, without waiting for it. Return the socket that takes its requests."""
        # aiohttp reads this setting when it is imported, and a project's .env may have set it since.
        certificates = os.environ.get("SSL_CERT_FILE")
        if self._running and self._running[0].poll() is None and certificates == self._certificates:
            return self._running[1]
        self.stop()
        env = {name: value for name, value in os.environ.items() if name not in KEYS_OF_THE_COMMAND}
        env["OBJC_DISABLE_INITIALIZE_FORK_SAFETY"] = "YES"  # Or macOS ends a forked process that looks for a proxy.
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "jurat_stack.forking"]
            process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, env=env, start_new_session=True
            )
        self._running, self._certificates = (process, ours), certificates
        return ours

    def fork(self, services: list[str], env: dict[str, str], log: BinaryIO) -> tuple[int, socket.socket]:
        """Start a process of these services. Return its id, and a socket whose closing stops it."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self.start(), [b"."], [theirs.fileno(), log.fileno()])
        with ours.makefile("rw") as channel:
            print(json.dumps([services, env]), file=channel, flush=True)
            if not (pid := channel.readline()):
                raise ConnectionResetError("the fork server has stopped")
        return int(pid), ours

    def stop(self) -> None:
        """End the server. The processes that it forked go on."""
        if self._running:
            process, requests = self._running
            self._running = None
            requests.close()
            process.kill()
            process.wait()


fork_server = ForkServer()
