"""Refuses a project whose files the server does not see, or whose agents could not start."""

import os
from pathlib import Path

from jurat_domain.agents import Agent
from jurat_domain.project import ApplyRequest
from jurat_domain.refusals import Refusal, faults_under
from jurat_domain.scripts import script_of
from jurat_domain.versions import split_selector
from jurat_domain.workspace import Workspace
from jurat_formats.folders import is_as_pinned
from jurat_formats.sources import changed_file, changed_source

# os.path.exists returns False for an overlong name, where Path.exists raises.
# ruff: noqa: PTH110

_ADVICE = "Put the files at the same path on the server, or run the agent where they are, as `kind: external`"


def require_local_files(request: ApplyRequest) -> None:
    for position, agent in enumerate(request.agents):
        pinned = request.sources.get(agent.id)
        if pinned and agent.kind != "external" and (name := changed_source(agent, pinned)):
            cause = f"the server does not see its files as they are here ({name}). {_ADVICE}"
            raise Refusal.at(["agents", position], cause)
    seen = set()
    for position, experiment in enumerate(request.experiments):
        for field, workspace in experiment.workspaces():
            source = (workspace.path, workspace.git, repr(workspace.pinned))
            if source not in seen and not is_as_pinned(workspace):
                cause = f"the server does not see {workspace.path or workspace.git} as it is here. {_ADVICE}"
                raise Refusal.at(["experiments", position, *field], cause)
            seen.add(source)
        for name in filter(None, map(changed_file, experiment.check_sources.values())):
            cause = f"the server does not see the check {name} as it is here. Put it at the same path on the server"
            raise Refusal.at(["experiments", position], cause)
    for position, agent in enumerate(request.agents):
        with faults_under("agents", position):
            _require_scripts(request, agent)


def _require_scripts(request: ApplyRequest, agent: Agent) -> None:
    """Check that the agent's scripts exist. Absolute paths are skipped: the runner may be another machine."""
    pinned = request.sources.get(agent.id)
    for field, command in agent.commands().items():
        program = command[0] if "/" in command[0] and "$" not in command[0] else None
        for name in filter(None, (program, script_of(command))):
            if name.startswith("/") or (pinned and _is_in(pinned.root, name)):
                continue
            if not any(_may_provide(workspace, name) for workspace in _workspaces_of(request, agent)):
                cause = f"{name} is neither among the project's files nor in a workspace of the agent's experiments"
                if not request.sources:
                    cause += ". If it exists, use `jurat apply` or `Client.apply`, which pin local files"
                raise Refusal.at(field, cause)


def _workspaces_of(request: ApplyRequest, agent: Agent) -> list[Workspace]:
    """List the workspaces of the experiments that name the agent, or of all experiments if none does."""
    own = [e for e in request.experiments if agent.id in (split_selector(selector)[0] for selector in e.agents)]
    return [workspace for experiment in own or request.experiments for _, workspace in experiment.workspaces()]


def _may_provide(workspace: Workspace, name: str) -> bool:
    return bool(workspace.setup or workspace.git or (workspace.path and _is_in(workspace.location, name)))


def _is_in(folder: str, name: str) -> bool:
    return os.path.exists(Path(folder, name))
