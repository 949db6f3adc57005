"""Manages the credentials, ports and locks in a home: the folder that holds an embedded stack's data."""

import errno
import fcntl
import os
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from jurat_domain.refusals import Refusal, Unavailable
from jurat_formats.homes import HOME_FOLDER
from jurat_stack import disk, shared_home
from jurat_stack.child import Child
from jurat_stack.credentials import REPAIRS, Credentials, read_credentials
from jurat_stack.location import STACK_FILE, home_path, named_home, project_folder
from jurat_stack.notices import notify, waiting_for
from jurat_stack.running import RunningStack, running_in


class Ports(BaseModel):
    api: int = 0
    nats: int = 0
    postgres: int = 0


class Home:
    def __init__(self, project_file: Path | None = None) -> None:
        """Open the home of the given project file, or else of the working directory. Make it if it is missing."""
        self.path = home_path(project_file)
        self.project_folder = project_folder(project_file)
        self.is_in_project = self.project_folder is not None and named_home() is None
        self.logs = self.path / "logs"
        self.postgres_made = self.path / "postgres.made"
        """Without this file, the read models are made anew at the next start."""
        self.needs_rebuild = self.path / "postgres.copied"
        """Marks read models copied from a Postgres that had not stopped. They serve only to check the log."""
        self.restoring = self.path / "restoring"
        """This file exists while the log is half restored."""
        with self._refusing_unwritable():
            self._make()
            self._inode = self.path.stat().st_ino
            with self._editing():
                self._forget_original()

    def _make(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.is_in_project and self.path.stat().st_uid != os.geteuid():
            # Its unfinished executions would run another user's programs with this user's rights.
            raise Refusal(f"{self.path} belongs to another user: set JURAT_HOME to the home that you want to use")
        # JURAT_HOME may name a folder with other files, which git must go on seeing.
        holds_only_jurat = self.path.name == HOME_FOLDER or not any(self.path.iterdir())
        if not self.logs.exists():
            self.folder(self.logs.name)
            if self.is_in_project:
                self.path.chmod(0o700)
                shared_home.mention_data(self.path)
        if holds_only_jurat and not (self.path / ".gitignore").exists():
            with self._editing():
                self.write(".gitignore", "*\n")

    def _forget_original(self) -> None:
        """If the home was copied or moved here, drop the processes and ports of the place that it came from."""
        file = self.path / "place"
        here = f"{self._inode} {str(self.path)!a}\n"
        recorded = file.read_text(errors="replace") if file.exists() else None
        if recorded == here:
            return
        if recorded:
            (self.path / "ports.json").unlink(missing_ok=True)
        # Release 0.1.0 records no place. Its processes belong to this home only if one of them holds the lock.
        if recorded or not self._is_locked("owner.lock"):
            if Child("postgres", self.logs, []).recorded_process():
                self.postgres_made.unlink(missing_ok=True)  # It runs on, and may have got ahead of the copied log.
            elif os.path.lexists(self.path / "postgres/postmaster.pid"):
                self.needs_rebuild.touch()
            self.set_running(None)
            for pid_file in self.logs.glob("*.pid"):
                pid_file.unlink()
        self.write(file.name, here)

    def was_moved(self) -> bool:
        """Say whether the folder was moved or deleted since it was opened."""
        with suppress(OSError):
            return self.path.stat().st_ino != self._inode
        return True

    @contextmanager
    def _refusing_unwritable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise disk.lack_of_space(self.path) from None
            advice = "set JURAT_HOME to a folder that you can write to"
            raise Refusal(f"Jurat cannot keep its data in {self.path} ({error.strerror}): {advice}") from None

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """Let one command at a time change the home's small files."""
        with (self.path / "credentials.lock").open("w") as lock:
            if not _try_lock(lock.fileno(), fcntl.LOCK_EX):
                with waiting_for(f"another jurat command that holds {lock.name}"):
                    fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def folder(self, name: str) -> Path:
        folder = self.path / name
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder

    def write(self, name: str, text: str) -> Path:
        """Replace a file atomically, and let only its owner read it."""
        draft = self.path / f"{name}.new"
        with self._refusing_unwritable():
            with open(draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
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
        with self._editing():
            with self._refusing_unwritable():
                stored = file.read_bytes() if file.exists() else b""
            credentials, lost = read_credentials(stored)
            was_used = file.exists() or self.postgres_made.exists() or (self.path / "nats.conf").exists()
            if lost and was_used:
                self._report_loss(file, lost)
            yield credentials
            if (changed := credentials.model_dump_json(indent=2)).encode() != stored:
                self.write(file.name, changed)

    def _report_loss(self, file: Path, lost: set[str]) -> None:
        """Say which credentials are lost, and keep what is left of the file. Refuse while a stack uses them."""
        fault = f"{file} is {'invalid' if file.exists() else 'missing'}"
        if stack := self.running():
            raise Unavailable(f"{fault}: put back a copy, or stop Jurat (process {stack.pid}) and start it again")
        if file.exists():
            fault += f", and is kept as {file.replace(file.with_suffix('.damaged')).name}"
        notify(f"{fault}. No results are lost. If you have a copy of the file, put it back. Otherwise:")
        repairs = [repair for name, repair in REPAIRS.items() if name in lost]
        for repair in repairs or ["nothing is to do, as only passwords that Jurat itself uses are new"]:
            notify(f"- {repair}")

    def last_ports(self) -> Ports:
        file = self.path / "ports.json"
        try:
            return Ports.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return self._ports_in_use()
        except ValidationError:
            file.unlink(missing_ok=True)
            notify(f"{file} is invalid. The next start takes new ports, so addresses of the API and the bus change")
            return self._ports_in_use()

    def _ports_in_use(self) -> Ports:
        if stack := self.running():
            return Ports(api=urlsplit(stack.url).port or 0, nats=urlsplit(stack.nats_url).port or 0)
        return Ports()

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
        with waiting_for("the processes of an earlier command to stop"):
            for name in ("workers", "core", "nats", "postgres"):
                await Child(name, self.logs, []).stop_orphan()

    @contextmanager
    def borrow_stack(self) -> Iterator[RunningStack | None]:
        """Yield another process's running stack, if any. A temporary stack stays up until the block ends."""
        with (self.path / "visitors.lock").open("w") as lock:
            yield self.running() if _try_lock(lock.fileno(), fcntl.LOCK_SH) else None

    def stack_is_borrowed(self) -> bool:
        return self._is_locked("visitors.lock")

    def _is_locked(self, name: str) -> bool:
        with (self.path / name).open("w") as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_EX)

    def set_running(self, stack: RunningStack | None) -> None:
        if stack:
            self.write(STACK_FILE, stack.model_dump_json())
        else:
            (self.path / STACK_FILE).unlink(missing_ok=True)

    def running(self) -> RunningStack | None:
        return running_in(self.path)


def _try_lock(descriptor: int, kind: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        return True
    return False


def _is_free(port: int) -> bool:
    with suppress(OSError, OverflowError), socket.create_server(("127.0.0.1", port)):
        return True
    return False
