"""Reads the runner's settings."""

from pathlib import Path
from typing import Literal

from jurat_bus.settings import WorkerSettings


class RunnerSettings(WorkerSettings):
    programs: Literal["off", "sandboxed", "unconfined"] = "off"
    """Whether this runner may start agents' programs, and how."""
    home: Path | None = None
    """The embedded stack's data, which the sandbox hides."""
