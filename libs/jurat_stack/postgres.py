"""The embedded PostgreSQL server."""

import asyncio
import fcntl
import logging
import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from jurat_domain.refusals import Unavailable
from jurat_stack.child import Child
from jurat_stack.home import Home

VERSION = 18
_AS_ROOT = os.geteuid() == 0
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "32MB",
    "io_method": "sync",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_logical_replication_workers": "0",
    # What a crash loses here is projected from the log again.
    "synchronous_commit": "off",
}


async def postgres_programs() -> Path:
    """Fetched once per machine. Root's copy lies where the unprivileged user can reach it."""
    cache = Path("/var/cache" if _AS_ROOT else os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    prefix = Path(os.environ.get("JURAT_CACHE") or cache / "jurat").resolve() / f"postgresql-{VERSION}"
    if not (prefix / ".complete").exists():
        logging.getLogger("jurat").warning(f"Fetching PostgreSQL {VERSION} from conda-forge, once for this machine.")
        await asyncio.to_thread(_fetch, prefix)
    return prefix / "bin"


def _fetch(prefix: Path) -> None:
    """In a process of its own, whose umask lets the unprivileged user read what it writes."""
    fetch = [sys.executable, "-P", "-m", __name__, str(prefix)]
    if (done := subprocess.run(fetch, umask=0o022, capture_output=True, text=True)).returncode:
        raise Unavailable(f"PostgreSQL could not be fetched: {done.stderr.strip().rpartition(chr(10))[2]}")


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            records = await solve(
                ["conda-forge"], [f"postgresql {VERSION}.*"], virtual_packages=VirtualPackage.detect()
            )
            await install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)
            (prefix / ".complete").touch()


class Postgres(Child):
    def __init__(self, home: Home, programs: Path, port: int) -> None:
        self._programs, self._password = programs, home.credentials.postgres
        self._data = home.path / "postgres"
        self._made = home.path / "postgres.made"
        # Postgres refuses to be root. Its user may not pass the folders above its data, but may be put there.
        self._place = "/proc/self/cwd" if _AS_ROOT else str(self._data)
        self._user: dict[str, Any] = {"cwd": self._data, "env": {"LC_ALL": "C"}}
        if _AS_ROOT:
            nobody = pwd.getpwnam("nobody")
            self._user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        command = [str(programs / "postgres"), "-D", self._place, "-p", str(port), *settings]
        super().__init__("postgres", home.logs, command, signal.SIGINT, **self._user)
        self._port = port

    async def open(self) -> None:
        """It holds only read models, so data that does not start is made anew."""
        if self._made.exists() and self._data.is_dir():
            try:
                return await self._start_and_wait()
            except Unavailable:
                logging.getLogger("jurat").warning("The read models are damaged, and will be rebuilt from the log.")
        await asyncio.to_thread(self._initialise)
        return await self._start_and_wait()

    def start(self) -> None:
        # We own the home, and the process that this file names may by now be another.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        super().start()

    async def _start_and_wait(self) -> None:
        self.start()
        await self.listening(self._port)

    def _initialise(self) -> None:
        self._made.unlink(missing_ok=True)
        shutil.rmtree(self._data, ignore_errors=True)
        self._data.mkdir(mode=0o700)
        password, feed = os.pipe()
        os.write(feed, self._password.encode())
        os.close(feed)
        if _AS_ROOT:
            os.chown(self._data, self._user["user"], self._user["group"])
            os.fchown(password, self._user["user"], self._user["group"])
        options = [
            "--username=jurat",
            "--pwfile=/dev/stdin",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-locale",
        ]
        # The password is random, so stretching it would only slow each connection.
        options += ["--no-sync", "--no-instructions", "--set=scram_iterations=1"]
        initdb = [str(self._programs / "initdb"), "-D", self._place, *options]
        done = subprocess.run(initdb, stdin=password, capture_output=True, text=True, **self._user)
        os.close(password)
        if done.returncode:
            raise Unavailable(f"PostgreSQL could not be set up: {done.stderr.strip()}")
        self._made.touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1])))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
