"""Installs and starts the embedded PostgreSQL server."""

import asyncio
import fcntl
import logging
import os
import pwd
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from jurat_domain.refusals import Unavailable
from jurat_stack.child import Child
from jurat_stack.home import Home
from jurat_stack.notices import notify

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
    # Commits lost in a crash are rebuilt from the event log.
    "synchronous_commit": "off",
    "min_wal_size": "32MB",
    "max_wal_size": "48MB",
    "checkpoint_warning": "0",
    "log_checkpoints": "off",
}


async def postgres_programs() -> Path:
    """Return Postgres's `bin` folder, fetched on first use. Root uses /var/cache, which user `nobody` can read."""
    cache = Path("/var/cache" if _AS_ROOT else os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    prefix = Path(os.environ.get("JURAT_CACHE") or cache / "jurat").resolve() / f"postgresql-{VERSION}"
    if not (prefix / ".complete").exists():
        logging.getLogger("jurat").warning(f"Fetching PostgreSQL {VERSION} from conda-forge, once for this machine.")
        await _fetch(prefix)
    return prefix / "bin"


async def _fetch(prefix: Path) -> None:
    """Run `_install` in a subprocess, whose umask lets the user `nobody` read what it writes."""
    fetch = [sys.executable, "-P", "-m", __name__, str(prefix)]
    code, errors = await _run(fetch, umask=0o022)
    if code:
        last_line = errors.split("\n")[-1]
        raise Unavailable(f"PostgreSQL could not be fetched: {last_line}")


async def _run(command: list[str], **options: Any) -> tuple[int | None, str]:
    """Run a program, and return its exit code and stderr. Stop it if the caller is cancelled."""
    process = await asyncio.create_subprocess_exec(*command, stdout=DEVNULL, stderr=PIPE, **options)
    try:
        _, errors = await process.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        raise
    return process.returncode, errors.decode(errors="replace").strip()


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
        self._programs = programs
        self._password = home.credentials.postgres
        self._data = home.path / "postgres"
        self._initialised = home.postgres_made
        # Postgres refuses root, so run as `nobody`. That user cannot enter JURAT_HOME, so pass the data as the cwd.
        self._data_argument = "/proc/self/cwd" if _AS_ROOT else str(self._data)
        self._run_as: dict[str, Any] = {"cwd": self._data, "env": {"LC_ALL": "C"}}
        if _AS_ROOT:
            nobody = pwd.getpwnam("nobody")
            self._run_as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        command = [str(programs / "postgres"), "-D", self._data_argument, "-p", str(port), *settings]
        super().__init__("postgres", home.logs, command, signal.SIGINT, **self._run_as)
        self._port = port

    async def open(self) -> None:
        """Start the server. Recreate missing or damaged data, which holds only rebuildable read models."""
        if self._initialised.exists() and self._data.is_dir():
            try:
                await self._start_and_wait()
                return await self._require_login()
            except Unavailable:
                notify(f"the read models in {self._data} cannot be opened, and are rebuilt from the log")
                await self.stop()
        await asyncio.to_thread(self._initialise)
        return await self._start_and_wait()

    def start(self) -> None:
        # Remove a stale pid file, which blocks start-up if its pid was reused.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        super().start()

    async def _start_and_wait(self) -> None:
        self.start()
        await self.listening(self._port)

    async def _require_login(self) -> None:
        """Log in once the server is ready. One that has lost files or has another password listens all the same."""
        login = {"PGHOST": "127.0.0.1", "PGPORT": str(self._port), "PGDATABASE": "postgres", "PGUSER": "jurat"}
        login |= {"PGPASSWORD": self._password, "PGGSSENCMODE": "disable", "LC_ALL": "C"}
        while not self.exited:
            not_ready, _ = await _run([str(self._programs / "pg_isready")], env=login)
            if not_ready:
                await asyncio.sleep(0.05)
                continue
            refused, errors = await _run([str(self._programs / "psql"), "-Xwc", "select from pg_class"], env=login)
            if refused:
                raise Unavailable(errors)
            return
        raise self.failure()

    def _initialise(self) -> None:
        self._initialised.unlink(missing_ok=True)
        shutil.rmtree(self._data, ignore_errors=True)
        self._data.mkdir(mode=0o700)
        read_end, write_end = os.pipe()
        os.write(write_end, self._password.encode())
        os.close(write_end)
        if _AS_ROOT:
            os.chown(self._data, self._run_as["user"], self._run_as["group"])
            os.fchown(read_end, self._run_as["user"], self._run_as["group"])
        options = ["--username=jurat", "--pwfile=/dev/stdin", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        # The password is random, so stretching it would only slow each connection.
        options += ["--no-sync", "--wal-segsize=4", "--no-instructions", "--set=scram_iterations=1"]
        initdb = [str(self._programs / "initdb"), "-D", self._data_argument, *options]
        done = subprocess.run(initdb, stdin=read_end, capture_output=True, text=True, **self._run_as)
        os.close(read_end)
        if done.returncode:
            raise Unavailable(f"PostgreSQL could not be set up: {done.stderr.strip()}")
        self._initialised.touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1])))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
