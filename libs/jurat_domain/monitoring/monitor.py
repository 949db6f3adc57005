"""How an experiment takes traces and pools its runs."""

from hashlib import blake2b
from typing import Annotated

from pydantic import BeforeValidator, Field

from jurat_domain.ages import Age
from jurat_domain.base import Model, Name, Percent

DEFAULT_WINDOW = 86_400
MAX_MONITORED_SCENARIOS = 20

_Share = Annotated[
    Percent,
    BeforeValidator(lambda v: v.removesuffix("%") if isinstance(v, str) else v, json_schema_input_type=float | str),
]


class Monitor(Model):
    sample: _Share = Field(100, description="The percentage of traces to judge. The others are not stored.")
    window: Age = Field(DEFAULT_WINDOW, le=366 * DEFAULT_WINDOW, description="The runs of this long make the verdict.")
    max_daily_cost: float | None = Field(None, gt=0, description="US dollars for the judge, from midnight UTC.")
    tags: list[Name] = Field([], max_length=20, description="Attributes that become tags, beside user and session.")
    services: list[Name] = Field(
        [], max_length=50, description="Other services whose spans belong to the agent's traces."
    )
    skip: list[Name] = Field([], max_length=50, description="Names of root spans to pass over, such as `GET /health*`.")
    settle: Age = Field(6, le=3600, description="How long to wait for more spans of a trace that looks whole.")
    timeout: Age = Field(300, le=DEFAULT_WINDOW, description="How long to wait for the missing spans of a trace.")

    def samples(self, trace_id: str) -> bool:
        """Decide by a hash, since a sender's own sampling may have gone by the id's digits."""
        draw = int.from_bytes(blake2b(trace_id.encode(), digest_size=4).digest())
        return draw < self.sample / 100 * 2**32
