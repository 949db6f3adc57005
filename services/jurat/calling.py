"""Defines `jurat.run`, which has a child process do the work.

That leaves the caller's event loop, signal handlers, environment and logging alone.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from jurat.ended import EndedExecution
from jurat.messages import Call, Reply
from jurat_domain.project import ProjectLaunch
from jurat_domain.refusals import Refusal, Unavailable, refusing_invalid
from jurat_formats.homes import PROJECT_FILE

_COMMAND = [sys.executable, "-P", "-m", "jurat.process"]
_AGENTS_WORKER = "_jurat_worker"
"""Loaded where the runner imports a user's module. A script that ran itself from there would never end."""


def run(
    path: str | os.PathLike[str] = PROJECT_FILE,
    *,
    project: str | None = None,
    overwrite: bool = False,
    **options: object,
) -> list[EndedExecution]:
    """Apply a project file and run it as `jurat run` does. Return an execution for each experiment.

    The options are `experiments`, `scenarios`, `tags` and `agents`, which take lists, and `failed`, `repetitions`,
    `concurrency`, `max_cost`, `judge` and `patience`. Bad input raises Refusal, but a failed scenario raises nothing.
    Ctrl-C cancels the executions, and then raises KeyboardInterrupt.
    """
    if _AGENTS_WORKER in sys.modules:
        raise Refusal('jurat.run was called by an agent or a check: put it under `if __name__ == "__main__":`')
    if options.get("confirm"):
        raise Refusal.at(["confirm"], "is not an option of jurat.run: use `jurat executions compare --confirm`")
    with refusing_invalid():
        call = Call(file=Path(path), project=project, overwrite=overwrite, launch=ProjectLaunch.model_validate(options))
    reply = _ask(call)
    if reply.interrupted:
        raise KeyboardInterrupt
    if reply.problem:
        raise reply.problem.refusal()
    return reply.executions


def _ask(call: Call) -> Reply:
    # A terminal is handed on, for the progress bars. A notebook shows only what is written to sys.stderr.
    stderr = None if sys.stderr is sys.__stderr__ else subprocess.PIPE
    with TemporaryFile() as stdout:
        with subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr) as process:
            _supervise(process, call)
        return _read_reply(stdout, process.returncode)


def _supervise(process: subprocess.Popen[bytes], call: Call) -> None:
    """Send the call, and wait for the process. On Ctrl-C, wait for it to cancel, and on a second one, kill it."""
    try:
        _send_line(process, call.model_dump_json(exclude_unset=True))
        _wait(process)
    except BaseException:
        _send_line(process, "cancel")
        _wait(process)
        raise
    finally:
        process.kill()
        process.wait()


def _send_line(process: subprocess.Popen[bytes], line: str) -> None:
    assert process.stdin
    with suppress(BrokenPipeError), open(process.stdin.fileno(), "wb", closefd=False) as pipe:
        pipe.write(f"{line}\n".encode())


def _wait(process: subprocess.Popen[bytes]) -> None:
    for line in process.stderr or ():
        sys.stderr.write(line.decode(errors="replace"))
        sys.stderr.flush()
    process.wait()


def _read_reply(stdout: IO[bytes], exit_code: int) -> Reply:
    if exit_code == -signal.SIGINT:
        return Reply(interrupted=True)
    if exit_code != 0:
        raise Unavailable(f"the process that ran the project ended with code {exit_code}, and gave no results")
    stdout.seek(0)
    return Reply.model_validate_json(stdout.read())
