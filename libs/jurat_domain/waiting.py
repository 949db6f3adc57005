"""What a running execution waits for."""

from datetime import datetime
from typing import Literal

from jurat_domain.base import Model


class Wait(Model):
    what: Literal["rate_limit", "outage", "runner", "judge", "scheduler", "verdict", "external_agent"]
    since: datetime
    detail: str


class Presence(Model):
    """A replica's answer to a roll call."""

    service: str
    waits: dict[str, Wait] = {}
    """For a provider, by execution."""
