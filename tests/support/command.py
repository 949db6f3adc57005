"""The `jurat` command, run as a user would."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.forked import run_forked
from tests.support.waiting import until

JURAT = str(Path(sys.executable).with_name("jurat"))


class Jurat:
    def __init__(self, folder, **env):
        self.folder, self.home = folder, folder / "home"
        self.env = {**os.environ, "JURAT_HOME": str(self.home), **env}

    def write(self, project, name="jurat.json"):
        (self.folder / name).write_text(project if isinstance(project, str) else json.dumps(project))
        return name

    def start(self, *arguments, **env):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([JURAT, *arguments], cwd=self.folder, env=self.env | env, **pipes)

    def __call__(self, *arguments, **env):
        return run_forked(arguments, self.folder, self.env | env, timeout=120)

    def finish(self, process):
        try:
            stdout, stderr = process.communicate(timeout=120)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments, code=0, **env):
        done = self(*arguments, **env)
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)

    @contextmanager
    def up(self):
        process = self.start("up")
        try:
            until((self.home / "stack.json").exists, 60)
            yield self.json("env")
        finally:
            process.terminate()
            self.finish(process)

    def processes(self):
        """Those that work for this home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                traces = [*process.cmdline(), process.cwd(), process.environ().get("JURAT_HOME", "")]
                if any(str(self.home) in trace for trace in traces):
                    found.append(process)
        return found
