"""The `gateway` key of the agents that are programs."""

from typing import Self

from pydantic import Field, model_validator

from jurat_domain.program import Program

URL_VARIABLES = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


class GatewayUser(Program):
    gateway: bool = Field(
        False,
        description="Whether its model calls go through the runner, which holds the keys and records what it sees.",
        exclude_if=lambda gateway: not gateway,
    )

    @model_validator(mode="after")
    def _has_no_other_endpoint(self) -> Self:
        own = [f"env.{name}" for name in (*URL_VARIABLES, "OPENAI_API_BASE") if name in self.env]
        own += [name for name in ("base_url", "api_key") if getattr(self, name, None)]
        if self.gateway and own:
            raise ValueError(f"has `gateway: true`, which uses the runner's endpoints and keys: remove `{own[0]}`")
        return self
