"""Confines a program with bubblewrap."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from jurat_domain.program import Program
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.mounts import project_files, visible_paths
from jurat_runner.processes import fresh_folder, inherited

MAX_MOUNTS = 1000
# With its capabilities, a program that root starts could mount what it sees as writable.
_ISOLATED = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")
_KERNEL = ("--proc", "/proc", "--dev", "/dev")
_TMP = Path("/tmp")


@dataclass
class Confined:
    command: Sequence[str]
    report: int | None = None
    """The file in which bubblewrap says how the program exited. The program cannot reach it."""

    def never_started(self, code: int) -> bool:
        return self.report is not None and code == 1 and b"exit-code" not in os.pread(self.report, 1 << 16, 0)


class Bubblewrap:
    """Finds bwrap and tries it once, so that a machine that allows no sandbox is not taken for a broken agent."""

    _path: str | None = None

    def working(self) -> str:
        if self._path is None:
            if not (path := shutil.which("bwrap")):
                raise Ended("error", "the sandbox cannot start: install bubblewrap (bwrap) on the runner", halts=True)
            trial = [path, *_ISOLATED, "--ro-bind", "/", "/", *_KERNEL, path, "--version"]
            done = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, env={}, check=False)
            if done.returncode:
                cause = done.stderr.decode(errors="replace").strip()
                raise Ended("error", f"the sandbox cannot start (it needs user namespaces): {cause}", halts=True)
            self._path = path
        return self._path


@asynccontextmanager
async def confined(
    attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str]
) -> AsyncIterator[Confined]:
    """Yield the command wrapped as JURAT_PROGRAMS demands."""
    shared = attempt.shared
    if shared.settings.programs == "off":
        raise Ended("error", "this runner starts no programs: its operator can set JURAT_PROGRAMS", halts=True)
    if shared.settings.programs == "unconfined":
        yield Confined(command)
        return
    bwrap = await asyncio.to_thread(shared.singleton(Bubblewrap).working)
    async with fresh_folder(shared.reaper) as private:
        options = await asyncio.to_thread(_options, attempt, program, command, env, private)
        with tempfile.TemporaryFile(dir=private) as report:
            file = report.fileno()
            yield Confined([bwrap, "--json-status-fd", str(file), *options, "--", *command], file)


def _options(
    attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str], private: Path
) -> list[str]:
    # HOME keeps its path, since tools look there for their installations.
    home = Path.home() if Path.home().name else Path("/home/agent")
    hidden = [path.resolve() for path in (private.parent, attempt.shared.settings.home) if path]
    visible = visible_paths(attempt, program, command, {**inherited(), **env})
    mounts = _read_only(visible, hidden + project_files(attempt))
    if len(mounts) > MAX_MOUNTS:
        many = f"the sandbox shows at most {MAX_MOUNTS:,} separate paths: list fewer `sources`, or use `readable`"
        raise Ended("error", many, halts=True)
    sealed = ["/", *(str(path) for path, how in mounts.items() if how == ["--tmpfs"])]
    for name, place in (("tmp", _TMP), ("home", home)):
        (private / name).mkdir()
        mounts.setdefault(place, ["--bind", str(private / name)])
    if attempt.sources:
        mounts.setdefault(Path(attempt.sources.root), ["--dir"])
    mounts |= {Path("/proc"): ["--proc"], Path("/dev"): ["--dev"], attempt.scratch: ["--bind", str(attempt.scratch)]}
    places = {"HOME": home, "TMPDIR": _TMP}
    return [
        *_ISOLATED,
        *(["--share-net"] if program.network else []),
        *(word for path in sorted(mounts) for word in (*mounts[path], str(path))),
        *(word for path in sealed for word in ("--remount-ro", path)),
        *(word for name, path in places.items() if name not in env for word in ("--setenv", name, str(path))),
        *("--chdir", str(attempt.folder)),
    ]


def _read_only(paths: set[Path], hidden: list[Path]) -> dict[Path, list[str]]:
    """Give the bwrap options for each path. Hidden paths stay hidden, even inside a mounted folder."""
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
