"""The events that other systems publish: CloudEvents 1.0, with strict data."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Discriminator, Field, JsonValue, SkipValidation, Tag, model_validator

from jurat_domain.base import Id, Model, Name, ProjectId, Text
from jurat_domain.launch import SelectedTags
from jurat_domain.limits import MAX_AGENTS
from jurat_domain.pages import RunId
from jurat_domain.versions import Label, Selector

AnyTranscript = Annotated[
    SkipValidation[JsonValue], Field(description="In any known format: JSON, or JSON Lines as text.")
]


class RunCompletedData(Model):
    """A finished run. Give `run_id` for a queued run, or else its experiment, scenario and agent."""

    transcript: AnyTranscript
    run_id: RunId | None = None
    experiment: Id | None = None
    scenario: Id | None = None
    agent: Selector | None = None
    revision: Name | None = Field(None, description="A new revision makes a new agent version.")
    prompt: Text | None = Field(None, description="What the agent was asked, if the transcript does not say.")

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        target = (self.experiment, self.scenario, self.agent)
        is_valid = not any((*target, self.revision, self.prompt)) if self.run_id else all(target)
        if not is_valid:
            raise ValueError("needs either run_id alone, or experiment, scenario and agent")
        return self


class RunFailedData(Model):
    run_id: RunId
    message: Text
    fault: Literal["agent", "infrastructure", "provider", "environment", "platform", "system", "jurat", "other"] = (
        Field(description="Only `agent` counts against the agent. The others leave the run unjudged.")
    )
    transcript: AnyTranscript = None


class AgentDeployedData(Model):
    agent: Id
    revision: Name
    label: Label | None = None


class ExecutionRequestedData(Model):
    experiment: Id
    agents: list[Selector] = Field([], max_length=MAX_AGENTS)
    tags: SelectedTags = []


class _CloudEvent(Model, extra="ignore"):  # CloudEvents lets a sender add attributes.
    specversion: Literal["1.0"]
    id: Name
    source: Name
    time: AwareDatetime | None = None
    project: ProjectId | None = Field(None, description="By default the sender's own, or else `default`.")


class PublishedRun(_CloudEvent):
    type: Literal["jurat.RunCompleted.v1"]
    data: RunCompletedData


class PublishedFailure(_CloudEvent):
    type: Literal["jurat.RunFailed.v1"]
    data: RunFailedData


class PublishedDeployment(_CloudEvent):
    type: Literal["jurat.AgentDeployed.v1"]
    data: AgentDeployedData


class PublishedRequest(_CloudEvent):
    type: Literal["jurat.ExecutionRequested.v1"]
    data: ExecutionRequestedData


def _type(event: object) -> str:
    return f"<{event.get('type') if isinstance(event, dict) else getattr(event, 'type', None)}>"


InboxEvent = Annotated[
    Annotated[PublishedRun, Tag("<jurat.RunCompleted.v1>")]
    | Annotated[PublishedFailure, Tag("<jurat.RunFailed.v1>")]
    | Annotated[PublishedDeployment, Tag("<jurat.AgentDeployed.v1>")]
    | Annotated[PublishedRequest, Tag("<jurat.ExecutionRequested.v1>")],
    Discriminator(
        _type,
        custom_error_type="type",
        custom_error_message="should be a CloudEvent whose type is jurat.RunCompleted.v1, jurat.RunFailed.v1, "
        "jurat.AgentDeployed.v1 or jurat.ExecutionRequested.v1",
    ),
]


class Receipt(Model):
    """The result of a published event. A repeat gets the same receipt."""

    source: str
    id: str
    execution: str | None = None
    run_id: str | None = None
    agent_version: int | None = None


class Rejection(Model):
    at: datetime
    """When it was last rejected."""
    sender: str
    source: str | None
    id: str | None
    type: str | None = None
    cause: str
    count: int = 1
    first_at: datetime | None = None
    mended_at: datetime | None = None
    """When an event with this source and id was accepted after all."""


class OfferedRun(Model):
    """A queued run, as an external agent receives it."""

    run_id: str
    prompt: str
    context: str | None
    deadline: datetime
