"""Agent versions, and the selectors that choose one."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from jurat_domain.agents import Agent
from jurat_domain.agents.coding import CodingAgent
from jurat_domain.base import ID, Model, Sha256, digest
from jurat_domain.limits import MAX_SOURCES
from jurat_domain.refusals import NotFound

Selector = Annotated[str, Field(pattern=f"^{ID}(@{ID})?$")]
Label = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,127}$")]


def split_selector(selector: str) -> tuple[str, str]:
    agent, _, choice = selector.partition("@")
    return agent, choice or "latest"


class Sources(Model):
    """The local files of an agent."""

    root: str = Field(max_length=4096, description="The folder that the definition's paths are relative to.")
    files: dict[str, str] = Field(max_length=MAX_SOURCES, description="The SHA-256 of each, by path.")
    folders: list[str] = Field([], description="The folders searched, if the agent lists no sources.")
    left_out: list[str] = Field(
        [], description="The workspaces and checks that the agent does not use, and the paths hidden from it."
    )
    bundle: Sha256 | None = Field(
        None, description="The files as they were sent to the server.", exclude_if=lambda bundle: bundle is None
    )


class AgentVersion(Model):
    id: str
    version: int
    digest: str
    definition: Agent
    sources: Sources | None = None
    created_at: datetime
    deployed: bool = Field(False, description="Created by a deployment event, not from a project file.")
    deployed_at: datetime | None = Field(None, description="The time of the event that deployed it.")
    late: bool = Field(False, description="Arrived after a newer deployment, so never the latest.")
    labels: list[str] = []

    @property
    def program_version(self) -> str:
        """The version of a coding agent's program, for display. Empty for other kinds."""
        if not isinstance(agent := self.definition, CodingAgent):
            return ""
        return agent.program_version or "(version not pinned)"


def agent_digest(definition: Agent, sources: Sources | None) -> str:
    """Hash an agent's definition and files, without its name and folder."""
    return digest(definition.model_copy(update={"name": None}), sources.files if sources else {})


class AgentHistory(Model):
    """One agent's versions and labels."""

    id: str
    versions: dict[int, AgentVersion] = {}
    labels: dict[str, int] = {}
    labelled_at: dict[str, datetime] = {}

    @property
    def latest(self) -> AgentVersion | None:
        return next((version for version in reversed(self.versions.values()) if not version.late), None)

    def with_revision(self, revision: str) -> AgentVersion | None:
        return next((v for v in reversed(self.versions.values()) if v.definition.revision == revision), None)

    def is_late(self, label: str, version: int, time: datetime | None) -> bool:
        """Whether a deployment is older than the label's last move, by time or else by version number."""
        if label not in self.labels:
            return False
        if time is None or time == self.labelled_at[label]:
            return version <= self.labels[label]
        return time < self.labelled_at[label]

    def was_overtaken(self, label: str | None, time: datetime) -> bool:
        """Whether any version was deployed, or `label` was moved, after `time`."""
        known = (self.labelled_at.get(label or ""), *(version.deployed_at for version in self.versions.values()))
        return any(time < each for each in known if each)

    def select(self, choice: str) -> AgentVersion:
        if (latest := self.latest) is None:
            raise NotFound(f"there is no agent '{self.id}'")
        named = {**self.labels, "latest": latest.version}
        number = int(choice) if choice.isdecimal() else named.get(choice, 0)
        if number not in self.versions:
            raise NotFound(
                f"agent '{self.id}' has no version or label '{choice}'; "
                f"it has versions 1 to {len(self.versions)} and {', '.join(sorted(named))}"
            )
        labels = sorted(label for label, version in self.labels.items() if version == number)
        return self.versions[number].model_copy(update={"labels": labels})
