"""The project file, and the request that saves one."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from jurat_domain.agents import Agent
from jurat_domain.allowance import OneAllowance
from jurat_domain.base import DEFAULT_PROJECT, Id, Model, ModelName, ProjectId, require_unique
from jurat_domain.execution import Execution
from jurat_domain.experiment import Experiment
from jurat_domain.launch import LaunchOptions
from jurat_domain.schedules import Schedule
from jurat_domain.templates.inputs import Inputs
from jurat_domain.templates.project import expanded
from jurat_domain.templates.schema import allow_templates
from jurat_domain.versions import Sources


class ProjectExperiment(Experiment):
    model_config = ConfigDict(json_schema_extra=allow_templates)

    revision: int | None = Field(None, ge=1, description="The revision that it was exported from.")


AnyExperiment = Annotated[ProjectExperiment, BeforeValidator(lambda v: vars(v) if isinstance(v, Experiment) else v)]


class Project(Model):
    """A Jurat project file. Paths are relative to it."""

    project: ProjectId | None = Field(None, description="The namespace of all that it holds. By default, `default`.")
    agents: list[Agent] = Field([], max_length=1000)
    experiments: Annotated[list[AnyExperiment], Field(max_length=1000), OneAllowance] = []
    schedules: list[Schedule] = Field([], max_length=1000)

    @model_validator(mode="before")
    @classmethod
    def _expanded(cls, written: Any, info: ValidationInfo) -> Any:
        return expanded(written, info.context if isinstance(info.context, Inputs) else Inputs())

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        if not self.agents and not self.experiments and not self.schedules:
            raise ValueError("has no agents, experiments or schedules")
        require_unique("agents", (agent.id for agent in self.agents))
        require_unique("experiments", (experiment.id for experiment in self.experiments))
        require_unique("schedules", (schedule.id for schedule in self.schedules))
        return self


class ProjectLaunch(LaunchOptions):
    experiments: list[Id] = Field([], description="By default, all of the project.")


class ApplyRequest(Project):
    sources: dict[Id, Sources] = Field({}, description="The local files of each agent that has any.")
    default_judge: ModelName | None = Field(None, description="For scheduled experiments that name none.")
    launch: ProjectLaunch | None = Field(None, description="Also launch the revisions that this request saves.")
    overwrite: bool = Field(False, description="Replace even what was imported or edited elsewhere.")


class AppliedAgent(Model):
    id: str
    version: int
    changed: bool


class AppliedExperiment(Model):
    id: str
    revision: int
    changed: bool


class AppliedSchedule(Model):
    id: str
    status: str
    changed: bool


class Applied(Model):
    project: str = DEFAULT_PROJECT
    agents: list[AppliedAgent]
    experiments: list[AppliedExperiment]
    schedules: list[AppliedSchedule] = []
    executions: list[Execution]
    notes: list[str] = Field([], description="For a launch with `failed`: what runs in each experiment, and why.")
    hints: list[str] = Field([], description="The first few lint hints on the changed experiments.")
