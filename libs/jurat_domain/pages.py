"""Queries for lists, and their pages of results."""

from datetime import datetime
from typing import Annotated, Generic, Self, TypeVar

from pydantic import Field, model_validator

from jurat_domain.base import Id, Model, ProjectId
from jurat_domain.execution import ExecutionStatus
from jurat_domain.limits import MAX_PAGE
from jurat_domain.run import RunStatus
from jurat_domain.scenario import Tag
from jurat_domain.scoring import ExecutionVerdict, RunVerdict
from jurat_domain.versions import Selector

T = TypeVar("T")

ExecutionId = Annotated[str, Field(pattern=r"^[0-9a-z]{1,32}$")]
RunId = Annotated[str, Field(pattern=r"^[0-9a-z]{1,32}-(0|[1-9][0-9]{0,6})$")]


class Page(Model, Generic[T]):
    data: list[T]
    next_cursor: str | None = Field(None, description="Pass it as `cursor` for the next page.")


class ProjectQuery(Model):
    project: ProjectId = Field(description="By default the key's own project, or else `default`.")


class PageQuery(Model):
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")

    @property
    def position(self) -> int | None:
        return None if self.cursor is None else int(self.cursor)


class AgentFilter(Model):
    agent: Selector | None = Field(None, description="Its id, perhaps with a version, as in `support@2`.")
    version: int | None = Field(None, ge=1, lt=2**31)

    @model_validator(mode="after")
    def _move_version_out_of_agent(self) -> Self:
        agent, _, version = (self.agent or "").partition("@")
        if not version:
            return self
        if not version.isdecimal() or not 1 <= int(version) < 2**31:
            raise ValueError(f"'{version}' is not a version's number: write the agent as {agent} or {agent}@2")
        if self.version not in (None, int(version)):
            raise ValueError(f"the agent {self.agent} and the version {self.version} cannot both match")
        self.agent, self.version = agent, int(version)
        return self


class HistoryQuery(AgentFilter, PageQuery):
    experiment: Id | None = None
    since: datetime | None = Field(None, description="Launched then or later. UTC unless it says otherwise.")
    until: datetime | None = Field(None, description="Launched before then.")


class ScoreQuery(HistoryQuery):
    verdict: ExecutionVerdict | None = None


class ExecutionQuery(ScoreQuery):
    status: ExecutionStatus | None = None
    published: bool = Field(False, description="List those of published runs and traces. They are left out by default.")
    confirms: ExecutionId | None = Field(
        None, description="List the re-runs that confirm this execution's regressions. They are left out by default."
    )


class RunQuery(HistoryQuery):
    scenario: Id | None = None
    tag: Tag | None = None
    verdict: RunVerdict | None = None
    status: RunStatus | None = None


class ExperimentSummary(Model):
    id: str
    name: str | None
    revision: int
    agents: list[str]
    scenarios: int
    saved_at: datetime


class Positions(Model):
    """Event sequence numbers. The read models are up to date when `read_models` reaches `log`."""

    log: int
    read_models: int
