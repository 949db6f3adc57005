"""Manages other systems' logins to the embedded NATS."""

import os
import signal
import time
from typing import BinaryIO

from pydantic import BaseModel

from jurat_bus.logins import BusRole, Login
from jurat_domain.refusals import Conflict, NotFound, Unavailable
from jurat_stack.credentials import password
from jurat_stack.home import Home
from jurat_stack.nats import nats_server


class ShownLogin(BaseModel):
    user: str
    sends: list[str]
    url: str | None = None


def list_logins(home: Home) -> list[ShownLogin]:
    return [ShownLogin(user=login.user, sends=login.sends()) for login in home.credentials.logins]


def add_login(home: Home, name: str, role: BusRole, project: str | None = None) -> ShownLogin:
    login = Login(name=name, role=role, password=password(), project=project)
    with home.edit_credentials() as credentials:
        if any(other.user == login.user for other in credentials.logins):
            raise Conflict(f"the login {login.user} exists already")
        credentials.logins.append(login)
    port = _reload(home)
    url = f"nats://{login.user}:{login.password}@127.0.0.1:{port}"
    return ShownLogin(user=login.user, sends=login.sends(), url=url)


def remove_login(home: Home, user: str) -> None:
    with home.edit_credentials() as credentials:
        if all(login.user != user for login in credentials.logins):
            raise NotFound(f"there is no login {user}")
        credentials.logins = [login for login in credentials.logins if login.user != user]
    _reload(home)


def _reload(home: Home) -> int:
    """Reload NATS if it is running, and return its port."""
    port = home.last_ports().nats or home.choose_ports().nats
    if server := nats_server(home, port).recorded_process():
        with (home.logs / "nats.log").open("rb") as log:
            # Reload twice: NATS applies a new account's imports only on the second reload.
            for _ in range(2):
                log.seek(0, os.SEEK_END)
                server.send_signal(signal.SIGHUP)
                _await_line(log, b"Reloaded server configuration")
    return port


def _await_line(log: BinaryIO, wanted: bytes) -> None:
    written = b""
    for _ in range(1000):
        written += log.read()
        if wanted in written:
            return
        time.sleep(0.01)
    raise Unavailable(f"NATS has not taken up the change: see {log.name}")
