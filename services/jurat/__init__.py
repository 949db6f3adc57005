"""Runs a project file from a script or a notebook: `jurat.run("jurat.yaml")`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jurat.calling import run
    from jurat.ended import EndedExecution
    from jurat_domain.refusals import Refusal, Unavailable

__all__ = ["EndedExecution", "Refusal", "Unavailable", "run"]

_MODULE_BY_NAME = {
    "run": "jurat.calling",
    "EndedExecution": "jurat.ended",
    "Refusal": "jurat_domain.refusals",
    "Unavailable": "jurat_domain.refusals",
}


def __getattr__(name: str) -> object:
    """Import a name when it is first used, to keep `import jurat` quick."""
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'jurat' has no attribute '{name}'")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
