"""The simulated user, who continues a scenario after its prompt."""

from pydantic import Field

from jurat_domain.base import Model, ModelName, Text
from jurat_domain.limits import MAX_TURNS


class SimulatedUser(Model):
    """A model that plays the user, after the prompt and any scripted turns."""

    goal: Text = Field(description="Who the user is, what they want and what they know. The agent is not told.")
    max_turns: int = Field(5, ge=1, le=MAX_TURNS, description="How many messages it may write.")
    model: ModelName | None = Field(None, description="By default the judge's.")


class UserMove(Model, extra="ignore"):
    done: bool
    message: str
