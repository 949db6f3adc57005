"""Chooses the environment for an attempt's programs."""

from jurat_runner.attempt import Shared
from jurat_runner.environments.base import Environment
from jurat_runner.environments.bubblewrap import Bubblewrap
from jurat_runner.environments.host import Host


def local_environment(shared: Shared) -> Environment:
    """Return the environment on the runner's machine that JURAT_PROGRAMS demands."""
    return shared.singleton(Bubblewrap if shared.settings.programs == "sandboxed" else Host)
