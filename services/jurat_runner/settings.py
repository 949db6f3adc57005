"""Reads the runner's settings."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat

from jurat_bus.settings import WorkerSettings


class RunnerSettings(WorkerSettings):
    programs: Literal["off", "sandboxed", "unconfined"] = "off"
    """Whether this runner may start agents' programs, and how."""
    containers: Literal["off", "local", "docker", "podman", "kubernetes"] = "off"
    """What runs a `workspace.image`. `local` is Docker if it answers, or else Podman."""
    relay_image: str = "docker.io/library/python:3.12-alpine"
    """An image with `python3`, which connects a container that has no network to the gateway."""
    pod_namespace: str = "jurat-attempts"
    pod_runtime_class: str | None = None
    pod_start_seconds: PositiveFloat = 300
    """How long a pod may wait for a node and for its image."""
    pod_pull_secrets: str = ""
    """Names of secrets in the pods' namespace, separated by commas."""
    home: Path | None = None
    """The embedded stack's data, which the sandbox hides."""
    disk_full_until: datetime | None = None
    """Set by the embedded stack after a full disk. An attempt that began earlier does not count as lost."""
