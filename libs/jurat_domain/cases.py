"""Scenarios that were read from a table or from another tool's file."""

from pydantic import Field

from jurat_domain.base import Model, Text
from jurat_domain.experiment import Scenario


class Cases(Model):
    format: str
    scenarios: list[Scenario]
    context: Text | None = Field(None, description="What every case shares, such as a system prompt.")
    left_out: list[str] = Field([], description="What the file holds that has no equivalent here.")
