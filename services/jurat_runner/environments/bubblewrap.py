"""Confines a program with bubblewrap."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from jurat_domain.program import Program
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.environments.base import Started
from jurat_runner.environments.host import Host
from jurat_runner.environments.mounts import project_files, project_homes, visible_paths
from jurat_runner.gateway.relay import MAX_FRAME
from jurat_runner.gateway.tunnel import RELAY_SOURCE, RelayFailed, tunnel
from jurat_runner.processes import Process, fresh_folder, inherited, started
from jurat_runner.source_copies import copy_around

MAX_MOUNTS = 1000
# Drop capabilities, or a program started by root could remount read-only paths as writable.
_ISOLATED = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")
_TMP = Path("/tmp")
_PYTHON = os.path.realpath(sys.executable)


class Bubblewrap(Host):
    is_isolated = True
    _path: str | None = None

    def working(self) -> str:
        """Find and test bwrap once, so that agents are not blamed on a machine that forbids sandboxes."""
        if self._path is None:
            if not (path := shutil.which("bwrap")):
                raise Ended("error", "the sandbox cannot start: install bubblewrap (bwrap) on the runner", halts=True)
            trial = [path, *_ISOLATED, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", path, "--version"]
            done = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, env={}, check=False)
            if done.returncode:
                cause = done.stderr.decode(errors="replace").strip()
                raise Ended("error", f"the sandbox cannot start (it needs user namespaces): {cause}", halts=True)
            self._path = path
        return self._path

    @asynccontextmanager
    async def start(
        self, attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str]
    ) -> AsyncIterator[Started]:
        reaper = attempt.shared.reaper
        bwrap = await asyncio.to_thread(self.working)
        gateway = attempt.gateway
        port = gateway.port if gateway and gateway.serves(env) and not program.network else None
        async with fresh_folder(reaper) as private:
            options = await asyncio.to_thread(_options, attempt, program, command, env, private, bool(port))
            # Bubblewrap writes its status to this file, which the program cannot reach.
            with tempfile.TemporaryFile(dir=private) as status_file:
                fd = status_file.fileno()

                async def check_exit(code: int, stderr: str) -> None:
                    if code == 1 and b"exit-code" not in os.pread(fd, 1 << 16, 0):
                        raise Ended("error", f"the program cannot start in the sandbox. {stderr}".strip())

                sandbox = [bwrap, "--json-status-fd", str(fd), *options, "--"]
                if port:
                    starting = _started_with_relay(attempt, sandbox, command, env, fd, port)
                else:
                    starting = started(reaper, [*sandbox, *command], attempt.working_folder, env, fd)
                async with starting as process:
                    yield Started(process, check_exit)


@asynccontextmanager
async def _started_with_relay(
    attempt: Attempt, sandbox: list[str], command: Sequence[str], env: Mapping[str, str], status_fd: int, port: int
) -> AsyncIterator[Process]:
    """Start the command through the gateway's relay, which then listens inside the sandbox's own network."""
    ours, theirs = socket.socketpair()
    async with AsyncExitStack() as stack:
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours, limit=MAX_FRAME)
            stack.callback(writer.transport.abort)
            relay = [_PYTHON, "-I", "-S", "-c", RELAY_SOURCE, str(port), str(theirs.fileno())]
            whole, fds = [*sandbox, *relay, *command], (status_fd, theirs.fileno())
            process = await stack.enter_async_context(
                started(attempt.shared.reaper, whole, attempt.working_folder, env, *fds)
            )
        try:
            await stack.enter_async_context(tunnel(reader, writer.write, port))
        except RelayFailed as error:
            cause = (await process.stderr.read(2000)).decode(errors="replace") if reader.at_eof() else error
            raise Ended("error", f"the program cannot start in the sandbox. {cause}".strip()) from None
        yield process


def _options(
    attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str], private: Path, has_relay: bool
) -> list[str]:
    # Mount an empty home at the real home's path, where tools look for their installations.
    home = Path.home() if Path.home().name else Path("/home/agent")
    hidden = [path.resolve() for path in (private.parent, attempt.shared.settings.home) if path]
    visible = visible_paths(attempt, program, command, {**inherited(), **env})
    hidden += attempt.covered
    if has_relay:
        visible |= visible_paths(attempt, program, [_PYTHON], inherited())
    mounts = _read_only_mounts(visible, hidden + project_files(attempt) + project_homes(attempt, visible))
    if len(mounts) > MAX_MOUNTS:
        many = f"the sandbox shows at most {MAX_MOUNTS:,} separate paths: list fewer `sources`, or use `readable`"
        raise Ended("error", many, halts=True)
    to_remount = ["/", *(str(path) for path, how in mounts.items() if how == ["--tmpfs"])]
    for name, place in (("tmp", _TMP), ("home", home)):
        (private / name).mkdir()
        mounts.setdefault(place, ["--bind", str(private / name)])
    if copy := copy_around(attempt.sources, private.parent):
        mounts[copy] = ["--ro-bind", str(copy)]
    if attempt.sources:
        mounts.setdefault(Path(attempt.sources.root), ["--dir"])
    mounts |= {Path("/proc"): ["--proc"], Path("/dev"): ["--dev"], attempt.scratch: ["--bind", str(attempt.scratch)]}
    places = {"HOME": home, "TMPDIR": _TMP}
    return [
        *_ISOLATED,
        *(["--share-net"] if program.network else []),
        *(word for path in sorted(mounts) for word in (*mounts[path], str(path))),
        *(word for path in to_remount for word in ("--remount-ro", path)),
        *(word for name, path in places.items() if name not in env for word in ("--setenv", name, str(path))),
        *("--chdir", str(attempt.working_folder)),
    ]


def _read_only_mounts(paths: set[Path], hidden: list[Path]) -> dict[Path, list[str]]:
    """Return each path's bwrap options. Cover `hidden` paths that lie inside a mounted folder."""
    mounts: dict[Path, list[str]] = {}
    reals = {path: path.resolve() for path in paths}
    for path, real in sorted((reals | {real: real for real in reals.values()}).items()):
        if any(parent in mounts for parent in path.parents) or any(map(real.is_relative_to, hidden)):
            continue
        if path.is_symlink():
            mounts[path] = ["--symlink", str(real)]
            continue
        mounts[path] = ["--ro-bind", str(real)]
        for secret in hidden:
            if secret.is_relative_to(real) and secret.exists():
                mounts[path / secret.relative_to(real)] = ["--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
    return mounts
