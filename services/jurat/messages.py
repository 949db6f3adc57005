"""What `jurat.run` and the process that does its work tell each other."""

from pathlib import Path

from jurat.ended import EndedExecution
from jurat_domain.base import Model, ProjectId
from jurat_domain.project import ProjectLaunch
from jurat_domain.refusals import Problem


class Call(Model):
    file: Path
    project: ProjectId | None
    overwrite: bool
    launch: ProjectLaunch


class Reply(Model):
    executions: list[EndedExecution] = []
    problem: Problem | None = None
    interrupted: bool = False
