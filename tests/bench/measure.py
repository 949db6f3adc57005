"""What the benchmarks share."""

import json
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.support.command import Jurat


def yaml_file(jurat, project):
    return jurat.write(yaml.dump(project, Dumper=yaml.CDumper), "jurat.yaml")


@contextmanager
def fresh_jurat(**env):
    with tempfile.TemporaryDirectory() as folder:
        yield Jurat(Path(folder), **env)


def timed(jurat, *arguments, weigh=False):
    """Seconds, the peak megabytes of all its processes together (PSS; weighing takes CPU), and its output."""
    began, peak = time.monotonic(), 0
    process = jurat.start(*arguments)
    while True:
        with suppress(subprocess.TimeoutExpired):
            stdout, stderr = process.communicate(timeout=1 if weigh else None)
            assert process.returncode == 0, stderr + stdout
            return time.monotonic() - began, peak / 1e6, json.loads(stdout)
        with suppress(psutil.Error):
            tree = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
            sizes = [member.memory_full_info() for member in tree]
            peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
