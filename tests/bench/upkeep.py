"""What is done with an execution afterwards, and with the log that holds it. Each is a whole command."""

import time
from contextlib import contextmanager

from tests.bench.measure import fresh_jurat, yaml_file
from tests.bench.provider import provider
from tests.support.projects import cases, project


def measure(count):
    @contextmanager
    def clocked(what):
        began = time.monotonic()
        yield
        print(f"{what}, {count:,} slots: {time.monotonic() - began:.2f} s", flush=True)

    with provider() as env, fresh_jurat(**env) as jurat, fresh_jurat() as empty, jurat.up():
        file, backup = yaml_file(jurat, project(cases(count), concurrency=64)), jurat.folder / "backup"
        execution = jurat.json("run", file)["data"][0]["id"]
        with clocked("backup"):
            saved = jurat.json("backup", backup)
        with clocked(f"restore of its {saved['events']:,} events"):
            assert empty.json("restore", backup) == saved
        with clocked("doctor"):
            jurat.json("doctor")
        for command in ("rejudge", "retry"):
            with clocked(f"{command} with nothing to ask again"):
                assert jurat.json("executions", command, execution)["counts"]["passed"] == count
        small = jurat.write(project(cases(5)) | {"project": "small"}, "small.json")
        with clocked("a run of five cases"):
            jurat.json("run", small)
        with clocked("delete"):
            deleting = jurat.start("executions", "delete", execution)
            time.sleep(1)
            with clocked("a run of five cases during the delete"):
                jurat.json("run", small)
            jurat.finish(deleting).check_returncode()
        running = jurat.json("executions", "launch", "exp", "--repetitions=10")["id"]
        with clocked("cancel and wait, of ten repetitions"):
            jurat("executions", "cancel", running).check_returncode()
            assert jurat.json("executions", "wait", running, code=3)["status"] == "cancelled"


def main():
    measure(200)
    measure(2000)
