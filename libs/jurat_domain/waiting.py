"""What a running execution waits for."""

from datetime import datetime
from typing import Literal

from jurat_domain.base import Model


class Wait(Model):
    what: Literal["rate_limit", "outage", "runner", "judge", "scheduler", "verdict", "external_agent"]
    since: datetime
    detail: str


class Presence(Model):
    """A replica's reply to a discovery request."""

    service: str
    waits: dict[str, Wait] = {}
    """Waits for a model provider, by execution id."""
    storage: Wait | None = None
    """Set while the log refuses the replica's writes for lack of space."""
