"""Reads the runner's settings."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from jurat_bus.settings import WorkerSettings


class RunnerSettings(WorkerSettings):
    programs: Literal["off", "sandboxed", "unconfined"] = "off"
    """Whether this runner may start agents' programs, and how."""
    home: Path | None = None
    """The embedded stack's data, which the sandbox hides."""
    disk_full_until: datetime | None = None
    """Set by the embedded stack after a full disk. An attempt that began earlier does not count as lost."""
