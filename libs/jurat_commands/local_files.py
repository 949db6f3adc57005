"""Refuses a project whose files the server neither sees nor has been sent, or whose agents could not start."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jurat_bus.log import Log
from jurat_commands import agents, bundles, experiments
from jurat_domain.agents import Agent
from jurat_domain.bundles import Bundle
from jurat_domain.experiment import Experiment
from jurat_domain.project import ApplyRequest
from jurat_domain.refusals import Conflict, FilesNotSeen, NotFound, Refusal, faults_under
from jurat_domain.scripts import script_of
from jurat_domain.versions import Sources, split_selector
from jurat_domain.workspace import Pinned, Workspace
from jurat_formats.folders import bundle_digest, is_as_pinned
from jurat_formats.sources import changed_file, changed_source

# os.path.exists returns False for an overlong name, where Path.exists raises.
# ruff: noqa: PTH110

_ADVICE = "Use `jurat apply` or `Client.apply`, which send the files"

Sent = dict[str, Bundle]
"""The bundles that a request names, by digest."""


async def ask_for_bundles(log: Log, request: ApplyRequest) -> None:
    """Raise FilesNotSeen if a definition is saved with bundles and the request names none. It reads no file.

    Without them, the same project would seem changed, and be refused to an editor.
    """
    pins = _pins(request.sources.values(), request.experiments)
    if not pins or any(pinned.bundle for pinned in pins):
        return
    versions = [(await agents.history(log, agent))[0].latest for agent in request.sources]
    revisions = []
    for experiment in request.experiments:
        with suppress(NotFound, Conflict):
            revisions.append(await experiments.current(log, experiment.id))
    if any(pinned.bundle for pinned in _pins((version.sources for version in versions if version), revisions)):
        raise FilesNotSeen(f"the project's files were sent to the server, so its pins must name bundles. {_ADVICE}")


def _pins(of_agents: Iterable[Sources | None], defined: Iterable[Experiment]) -> list[Sources | Pinned]:
    pins: list[Sources | Pinned | None] = [*of_agents]
    for experiment in defined:
        pins += experiment.check_sources.values()
        pins += (workspace.pinned for _, workspace in experiment.workspaces() if workspace.is_local)
    return [pinned for pinned in pins if pinned]


async def require_files(log: Log, request: ApplyRequest) -> None:
    names = {pinned.bundle for pinned in _pins(request.sources.values(), request.experiments)}
    sent: Sent = {}
    for name in filter(None, names):
        if (bundle := await bundles.find(log, name)) is None:
            raise Refusal(f"the project '{log.project}' has no bundle {name}. {_ADVICE}")
        sent[name] = bundle
    await asyncio.to_thread(_require_files, request, sent)


def _require_files(request: ApplyRequest, sent: Sent) -> None:
    for position, agent in enumerate(request.agents):
        if agent.kind != "external" and (pinned := request.sources.get(agent.id)):
            with faults_under("agents", position):
                _require_sources(pinned, sent, agent)
    seen = set()
    for position, experiment in enumerate(request.experiments):
        for field, workspace in experiment.workspaces():
            if (source := (workspace.path, workspace.git, repr(workspace.pinned))) not in seen:
                with faults_under("experiments", position, *field):
                    _require_workspace(workspace, sent)
            seen.add(source)
        for pinned in experiment.check_sources.values():
            with faults_under("experiments", position):
                _require_sources(pinned, sent)
    for position, agent in enumerate(request.agents):
        with faults_under("agents", position):
            _require_scripts(request, agent, sent)


def _require_sources(pinned: Sources, sent: Sent, agent: Agent | None = None) -> None:
    """Check the sources of an agent, or else of a custom check."""
    if not pinned.bundle:
        if name := changed_source(agent, pinned) if agent else changed_file(pinned):
            raise FilesNotSeen(f"the server does not see {name} as it is here. {_ADVICE}")
        return
    bundle = sent[pinned.bundle]
    digests = {name: file.digest for name, file in bundle.files.items()}
    digests |= {name: digests.get(target, "") for name, target in bundle.links.items()}
    absolute = {name: each for name, each in pinned.files.items() if name.startswith("/")}
    not_sent = {*absolute, *bundle.withheld}
    if digests != {name: each for name, each in pinned.files.items() if name not in not_sent}:
        raise Refusal(f"the bundle {pinned.bundle} does not hold the files that are pinned")
    if name := changed_file(Sources(root=pinned.root, files=absolute)):
        advice = "Name it by a path relative to the project file, and it is sent"
        raise Refusal(f"the server does not see {name} as it is here. {advice}")


def _require_workspace(workspace: Workspace, sent: Sent) -> None:
    if not (pinned := workspace.pinned) or not pinned.bundle:
        if not is_as_pinned(workspace):
            raise FilesNotSeen(f"the server does not see {workspace.path or workspace.git} as it is here. {_ADVICE}")
        return
    if not workspace.is_local:
        raise Refusal.at(["pinned", "bundle"], "is only for a folder or a local repository")
    bundle = sent[pinned.bundle]
    # The runner runs git in the copy, outside the sandbox, and git would obey a .git/config.
    if path := next((path for path in bundle.paths if not {"..", ".git"}.isdisjoint(path.lower().split("/"))), None):
        raise Refusal(f"the bundle {pinned.bundle} holds {path}, which no workspace may")
    if workspace.git and not pinned.commit:
        raise Refusal.at(["pinned", "commit"], "is required with a bundle")
    if not workspace.git and bundle_digest(bundle) != pinned.digest:
        raise Refusal(f"the bundle {pinned.bundle} does not hold the files that are pinned")


def _require_scripts(request: ApplyRequest, agent: Agent, sent: Sent) -> None:
    """Check that the agent's scripts exist. Absolute paths are skipped: the runner may be another machine."""
    pinned = request.sources.get(agent.id)
    bundle = sent.get(pinned.bundle or "") if pinned else None
    for field, command in agent.commands().items():
        program = command[0] if "/" in command[0] and "$" not in command[0] else None
        for name in filter(None, (program, script_of(command))):
            if name.startswith("/") or (pinned and _has(pinned.root, bundle, name)):
                continue
            if not any(_may_provide(workspace, sent, name) for workspace in _workspaces_of(request, agent)):
                files = "the sources that were sent" if bundle else "the project's files"
                cause = f"{name} is neither among {files} nor in a workspace of the agent's experiments"
                if not request.sources:
                    cause += ". If it exists, use `jurat apply` or `Client.apply`, which pin local files"
                raise Refusal.at(field, cause)


def _workspaces_of(request: ApplyRequest, agent: Agent) -> list[Workspace]:
    """List the workspaces of the experiments that name the agent, or of all experiments if none does."""
    own = [e for e in request.experiments if agent.id in (split_selector(selector)[0] for selector in e.agents)]
    return [workspace for experiment in own or request.experiments for _, workspace in experiment.workspaces()]


def _may_provide(workspace: Workspace, sent: Sent, name: str) -> bool:
    bundle = sent.get(workspace.pinned.bundle or "") if workspace.pinned else None
    return bool(workspace.setup or workspace.git or (workspace.path and _has(workspace.location, bundle, name)))


def _has(folder: str, bundle: Bundle | None, name: str) -> bool:
    return bundle.has(name) if bundle else os.path.exists(Path(folder, name))
