"""Ends every process that an attempt started, wherever it has moved in the process tree.

As a program, it waits for its runner to die, and then does so for all of the runner's attempts.
"""

import os
import shutil
import signal
import sys
from collections.abc import Container, Iterable
from contextlib import suppress

import psutil

MARK = "JURAT_ATTEMPT"


def end_marked(mark: str, spare: Container[int] = ()) -> None:
    """Kill the processes whose mark starts so, and all below them. Repeat, since they may be forking."""
    for _ in range(10):
        if not (marked := [process for pid in psutil.pids() if pid not in spare and (process := _marked(pid, mark))]):
            return
        for process in marked:
            with suppress(psutil.Error, ProcessLookupError, PermissionError):
                kill(os.getpgid(process.pid), process.children(recursive=True))


def kill(group: int, others: Iterable[psutil.Process] = ()) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    for process in others:
        with suppress(psutil.Error):
            process.kill()


def _marked(pid: int, mark: str) -> psutil.Process | None:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return process if process.environ().get(MARK, "").startswith(mark) else None
    return None


if __name__ == "__main__":
    sys.stdin.read()
    end_marked(sys.argv[1])
    shutil.rmtree(sys.argv[2], ignore_errors=True)
