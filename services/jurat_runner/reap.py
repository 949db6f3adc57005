"""Kills every process that an attempt started, wherever it has moved in the process tree.

Run as a script, it reads NUL-terminated folder names from stdin, which closes when the runner dies. It then kills
the processes of all the runner's attempts, and deletes the folders.
"""

import os
import shutil
import signal
import sys
from collections.abc import Container, Iterable
from contextlib import suppress

import psutil

MARK = "JURAT_ATTEMPT"


def end_marked(mark: str, except_pids: Container[int] = ()) -> None:
    """Kill processes whose $JURAT_ATTEMPT starts with `mark`, and their children. Repeat, as they may fork."""
    for _ in range(10):
        marked = [pid for pid in psutil.pids() if pid not in except_pids and _is_marked(pid, mark)]
        if not marked:
            return
        for pid in marked:
            with suppress(psutil.Error, ProcessLookupError, PermissionError):
                kill(os.getpgid(pid), psutil.Process(pid).children(recursive=True))


def kill(group: int, others: Iterable[psutil.Process] = ()) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    for process in others:
        with suppress(psutil.Error):
            process.kill()


def _is_marked(pid: int, mark: str) -> bool:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).environ().get(MARK, "").startswith(mark)
    return False


if __name__ == "__main__":
    folders = sys.stdin.buffer.read().split(b"\0")[:-1]
    end_marked(sys.argv[1])
    for folder in folders:
        shutil.rmtree(os.fsdecode(folder), ignore_errors=True)
