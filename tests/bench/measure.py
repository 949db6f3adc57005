"""What the benchmarks share."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.support.command import Jurat


class WholeJurat(Jurat):
    """Starts a new process for each command, so that its loading is measured too."""

    def __call__(self, *arguments, **env):
        return self.finish(self.start(*arguments, **env))


def yaml_file(jurat, project):
    return jurat.write(yaml.dump(project, Dumper=yaml.CDumper), "jurat.yaml")


@contextmanager
def fresh_jurat(**env):
    with tempfile.TemporaryDirectory() as folder:
        yield WholeJurat(Path(folder), **env)


def timed(jurat, *arguments):
    """The seconds that the whole command takes. It must exit with 0."""
    began = time.monotonic()
    process = jurat.start(*arguments)
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr + stdout
    return time.monotonic() - began
