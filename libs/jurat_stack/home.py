"""Manages the credentials, ports and locks in JURAT_HOME."""

import fcntl
import os
import random
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from pydantic import BaseModel, Field

from jurat_bus.logins import Login
from jurat_domain.refusals import Refusal
from jurat_stack.child import Child


def password() -> str:
    return f"p{secrets.token_hex(24)}"


class Credentials(BaseModel):
    admin_key: str = Field(default_factory=lambda: f"jurat_{secrets.token_urlsafe(32)}")
    postgres: str = Field(default_factory=password)
    nats_service: str = Field(default_factory=password)
    nats_local: str = Field(default_factory=password)
    webhook_key: str = Field(default_factory=password)
    logins: list[Login] = []


class Ports(BaseModel):
    api: int = 0
    nats: int = 0
    postgres: int = 0


class RunningStack(BaseModel):
    pid: int
    url: str
    nats_url: str
    services: list[str]
    lasting: bool
    """True for `jurat up`, False for a single command's temporary stack."""
    programs: str = "unconfined"


class Home:
    def __init__(self) -> None:
        default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "jurat")
        self.path = Path(os.environ.get("JURAT_HOME") or default).expanduser().resolve()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.logs = self.folder("logs")
        except OSError as error:
            raise Refusal(f"JURAT_HOME {self.path} cannot be used: {error.strerror}") from None
        self._stack_file = self.path / "stack.json"
        self.restoring = self.path / "restoring"
        """This file exists while the log is half restored."""

    def folder(self, name: str) -> Path:
        folder = self.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def write(self, name: str, text: str) -> Path:
        """Replace a file atomically, and let only its owner read it."""
        draft = self.path / f"{name}.new"
        with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        return draft.replace(self.path / name)

    @property
    def credentials(self) -> Credentials:
        with self.edit_credentials() as credentials:
            return credentials

    @contextmanager
    def edit_credentials(self) -> Iterator[Credentials]:
        file = self.path / "credentials.json"
        with (self.path / "credentials.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            stored = file.read_text() if file.exists() else "{}"
            credentials = Credentials.model_validate_json(stored)
            yield credentials
            if (changed := credentials.model_dump_json(indent=2)) != stored:
                self.write(file.name, changed)

    def last_ports(self) -> Ports:
        file = self.path / "ports.json"
        return Ports.model_validate_json(file.read_text()) if file.exists() else Ports()

    def nats_url(self) -> str:
        return f"nats://service:{self.credentials.nats_service}@127.0.0.1:{self.last_ports().nats}"

    def postgres_url(self) -> str:
        return f"postgresql://jurat:{self.credentials.postgres}@127.0.0.1:{self.last_ports().postgres}/postgres"

    def choose_ports(self, api: int | None = None) -> Ports:
        """Choose and save free ports, preferring the last ones so that addresses stay valid."""
        ports = self.last_ports()
        if api and not _is_free(api):
            raise Refusal(f"port {api} is in use")
        chosen: dict[str, int] = {"api": api} if api else {}
        for name, port in ports:
            if name in chosen:
                continue
            while not port or port in chosen.values() or not _is_free(port):
                port = random.randrange(20_000, 32_000)  # Below the ephemeral port range.
            chosen[name] = port
        if Ports(**chosen) != ports:
            self.write("ports.json", Ports(**chosen).model_dump_json())
        return Ports(**chosen)

    @contextmanager
    def owner_lock(self) -> Iterator[bool]:
        """Try to take the lock that allows starting the servers, and yield whether that worked."""
        with (self.path / "owner.lock").open("w") as lock:
            owned = _try_lock(lock.fileno(), fcntl.LOCK_EX)
            if owned:
                self.set_running(None)
            yield owned

    async def stop_orphans(self) -> None:
        for name in ("workers", "core", "nats", "postgres"):
            await Child(name, self.logs, []).stop_orphan()

    @contextmanager
    def borrow_stack(self) -> Iterator[RunningStack | None]:
        """Yield another process's running stack, if any. A temporary stack stays up until the block ends."""
        with (self.path / "visitors.lock").open("w") as lock:
            yield self.running() if _try_lock(lock.fileno(), fcntl.LOCK_SH) else None

    def stack_is_borrowed(self) -> bool:
        with (self.path / "visitors.lock").open("w") as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_EX)

    def set_running(self, stack: RunningStack | None) -> None:
        if stack:
            self.write(self._stack_file.name, stack.model_dump_json())
        else:
            self._stack_file.unlink(missing_ok=True)

    def running(self) -> RunningStack | None:
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            stack = RunningStack.model_validate_json(self._stack_file.read_text())
            return stack if psutil.Process(stack.pid).status() != psutil.STATUS_ZOMBIE else None
        return None


def _try_lock(descriptor: int, kind: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        return True
    return False


def _is_free(port: int) -> bool:
    with suppress(OSError, OverflowError), socket.create_server(("127.0.0.1", port)):
        return True
    return False
