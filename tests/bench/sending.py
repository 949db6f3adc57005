"""A workspace that is sent to a server. Each figure is a whole command, which bubblewrap gives a folder of its own."""

import os
import subprocess
import time

from tests.bench.measure import fresh_jurat, timed
from tests.runner.support import command
from tests.support.command import JURAT
from tests.support.projects import checked, project


def write_project(laptop, count, size):
    for number in range(count):
        (folder := laptop.folder / f"files/{number // 100}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.bin").write_bytes(os.urandom(size))
    laptop.write("find . -type f | wc -l", "agent.sh")
    file = project(checked({"equals": str(count)}), command("sh ./agent.sh", sources=["agent.sh"]), workspace="files")
    del file["experiments"][0]["judge"]
    return laptop.write(file)


def measure(count, size):
    with fresh_jurat() as server, fresh_jurat() as laptop, fresh_jurat() as restored:
        file, backup = write_project(laptop, count, size), server.folder / "backup"

        def report(what, seconds):
            print(f"{what}, {count:,} files of {size:,} bytes: {seconds:.2f} s", flush=True)

        def unseen(what, *arguments):
            private = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/mnt", "--bind", laptop.folder, "/mnt/laptop"]
            began = time.monotonic()
            line = [*private, "--chdir", "/mnt/laptop", JURAT, *arguments]
            done = subprocess.run(line, env=laptop.env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr + done.stdout
            report(what, time.monotonic() - began)

        with server.up() as env:
            laptop.env |= {name: env[name] for name in ("JURAT_URL", "JURAT_API_KEY")}
            report("first run, on a server that sees the files", timed(laptop, "run", file, "--project=seen"))
            report("second run there", timed(laptop, "run", file, "--project=seen"))
            unseen("first apply, which sends all", "apply", file)
            unseen("first run, for which the runner fetches all", "run", file)
            unseen("second run", "run", file)
            (laptop.folder / "files/0/0.bin").write_text("edited")
            unseen("run after an edit", "run", file)
            report("backup", timed(server, "backup", backup))
            report("doctor", timed(server, "doctor"))
        report("restore", timed(restored, "restore", backup))
        with restored.up():
            execution = restored.json("executions", "launch", "exp")["id"]
            assert restored.json("executions", "wait", execution)["verdict"] == "pass"


def main():
    measure(20, 2_000)
    measure(10_000, 10_000)
