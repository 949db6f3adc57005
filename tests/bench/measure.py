"""What the benchmarks share."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.command import Jurat


@contextmanager
def instant_model():
    """In a process of its own. Gives the settings that reach it."""
    command = [sys.executable, "-m", "tests.support.model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())


@contextmanager
def fresh_jurat(**env):
    with tempfile.TemporaryDirectory() as folder:
        yield Jurat(Path(folder), **env)


def timed(jurat, *arguments):
    """Seconds, the peak megabytes of all its processes together (PSS where there is one), and its output."""
    began, peak = time.monotonic(), 0
    process = jurat.start(*arguments)
    while True:
        with suppress(subprocess.TimeoutExpired):
            stdout, stderr = process.communicate(timeout=0.5)
            assert process.returncode == 0, stderr + stdout
            return time.monotonic() - began, peak / 1e6, json.loads(stdout)
        with suppress(psutil.Error):
            tree = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
            sizes = [member.memory_full_info() for member in tree]
            peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
